#!/bin/sh
# Builds the virtual radio lab on Debian 12 (amd64). Safe to run again, and quick when nothing has changed.
# Only QEMU and two small tools are installed. The guest's kernel and daemons are unpacked into a
# cache, so no service of theirs ever starts on this machine.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
cache=${ROOMPRINT_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/roomprint-lab}
host_packages="qemu-system-x86 cpio kmod"
guest_packages="busybox-static hostapd wpasupplicant iw iproute2 rfkill bluez libpcap0.8
    dbus-daemon dbus-system-bus-common network-manager iwd"
boot_modules="virtio_pci 9pnet_virtio 9p overlay"
PATH=$PATH:/usr/sbin:/sbin

recipe=$(cat "$0" "$here/init" | sha256sum)
if command -v qemu-system-x86_64 >/dev/null && [ "$(cat "$cache/recipe" 2>/dev/null)" = "$recipe" ]; then
    exit 0
fi
if ! command -v apt-get >/dev/null || [ "$(dpkg --print-architecture)" != amd64 ]; then
    echo "The lab is built from Debian's amd64 packages. Run it on Debian 12, or in a debian:12 container." >&2
    exit 1
fi

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $host_packages >/dev/null

mkdir -p "$cache"
build=$(mktemp -d "$cache/build.XXXXXX")
trap 'rm -rf "$build"' EXIT
cd "$build"
mkdir packages root initrd

echo "Unpacking the guest's kernel and daemons into $cache" >&2
kernel=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: linux-image-//p' | head -n 1)
missing=$(apt-get install --simulate --no-install-recommends $guest_packages | awk '/^Inst/ { print $2 }')
(cd packages && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "linux-image-$kernel" $guest_packages $missing)
for folder in bin sbin lib; do
    mkdir -p "root/usr/$folder"
    ln -s "usr/$folder" "root/$folder"
done
for package in packages/*.deb; do
    dpkg --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C root
done
rm -rf "root/lib/modules/$kernel/kernel/sound" "root/lib/modules/$kernel/kernel/drivers/gpu" root/usr/share/locale
depmod -b root "$kernel"

mkdir initrd/boot
cp root/bin/busybox initrd/boot/
install -m 755 "$here/init" initrd/init
modprobe -d "$build/root" -S "$kernel" --show-depends -a $boot_modules |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
        cp "$module" initrd/boot/
        basename "$module" >>initrd/boot/modules
    done
(cd initrd && find . | cpio --quiet -o -H newc -R 0:0) >initrd.cpio

rm -rf "$cache/recipe" "$cache/root"
mv "root/boot/vmlinuz-$kernel" "$cache/vmlinuz"
mv root initrd.cpio "$cache/"
echo "$recipe" >"$cache/recipe"
