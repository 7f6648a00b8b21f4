"""Routers whose levels can be set, and the daemons that manage the station. Router N (1-8) is wlanN."""

from collections.abc import Sequence
from pathlib import Path

from lab.guest import shell, system
from lab.guest.system import MONITOR, STATION

USUAL_CHANNELS = (1, 6, 11)


def bssid(router: int, network: int = 0) -> str:
    return f"02:00:00:00:{router:02x}:{network:02x}"


def _phy(router: int) -> str:
    return Path(f"/sys/class/net/wlan{router}/phy80211/name").read_text().strip()


def _knob(router: int, name: str) -> Path:
    return Path("/sys/kernel/debug/ieee80211", _phy(router), "hwsim", name)


def start_router(
    router: int, channel: int, dbm: int, networks: int = 1, ssids_hex: Sequence[str] = ()
) -> list[str]:
    """Start a router with one or many networks, all at one level, and give their BSSIDs."""
    ssids = list(ssids_hex) or [f"R{router}{f'-{n}' if n else ''}".encode().hex() for n in range(networks)]
    lines = [f"interface=wlan{router}", "driver=nl80211", "hw_mode=g", f"channel={channel}", "beacon_int=100"]
    for number, ssid in enumerate(ssids):
        lines += [f"bss=wlan{router}_{number}"] if number else []
        lines += [f"bssid={bssid(router, number)}", f"ssid2={ssid}"]
    config = Path(f"/run/router{router}.conf")
    config.write_text("\n".join(lines) + "\n")
    shell.wait_for_text(shell.start(["stdbuf", "-oL", "hostapd", config]), "AP-ENABLED")
    # The level reported is the sender's rx_rssi plus its power.
    shell.run(["iw", "phy", _phy(router), "set", "txpower", "fixed", 0])
    set_level(router, dbm)
    return [bssid(router, number) for number in range(len(ssids))]


def start_routers(levels: Sequence[int], channels: Sequence[int] = USUAL_CHANNELS) -> list[str]:
    """Routers 1, 2, ... with one network each, and their BSSIDs."""
    return [
        start_router(router, channel, dbm)[0]
        for router, (dbm, channel) in enumerate(zip(levels, channels, strict=True), 1)
    ]


def set_level(router: int, dbm: int | None) -> None:
    """-100 to -35 dBm, or None for out of range."""
    if dbm is not None:
        _knob(router, "rx_rssi").write_text(str(2**32 + dbm))
    _knob(router, "group").write_text("2" if dbm is None else "1")


def set_levels(levels: Sequence[int | None]) -> tuple[float, float]:
    """Set routers 1, 2, ... and give the times just before and just after."""
    before = shell.now()
    for router, dbm in enumerate(levels, 1):
        set_level(router, dbm)
    return before, shell.now()


def walk(steps: Sequence[Sequence[int | None]], seconds_each: float) -> list[tuple[float, float]]:
    """`set_levels` for each step in turn."""
    times = []
    for levels in steps:
        times.append(set_levels(levels))
        shell.sleep(seconds_each)
    return times


def start_monitor(channel: int) -> str:
    # The radio keeps hearing the channel that it had when it came up, hence down and up again.
    up = f"ip link set {MONITOR} up"
    shell.run(f"{up} && iw dev {MONITOR} set channel {channel} && ip link set {MONITOR} down && {up}")
    return MONITOR


def start_supplicant(join: str | None = None) -> int:
    """wpa_supplicant on the station, open to the group netdev as on Debian; `join` is an SSID such as R1."""
    config = Path("/run/supplicant.conf")
    network = f'network={{\nssid="{join}"\nkey_mgmt=NONE\nscan_freq=2412 2437 2462\n}}\n' if join else ""
    config.write_text(f"ctrl_interface=DIR=/run/wpa_supplicant GROUP=netdev\n{network}")
    pid = shell.start(["stdbuf", "-oL", "wpa_supplicant", "-D", "nl80211", "-i", STATION, "-c", config])
    shell.wait_until(Path("/run/wpa_supplicant", STATION).exists, "wpa_supplicant's socket")
    if join:
        shell.wait_for_text(pid, "CTRL-EVENT-CONNECTED")
    return pid


def start_network_manager() -> int:
    """NetworkManager over a wpa_supplicant that has no control socket, so that D-Bus is the only way in."""
    system.start_dbus()
    shell.start(["wpa_supplicant", "-u"])
    system.wait_for_bus_name("fi.w1.wpa_supplicant1")
    Path("/etc/NetworkManager/NetworkManager.conf").write_text(
        "[main]\nplugins=keyfile\nauth-polkit=false\ndns=none\n"
        f"[keyfile]\nunmanaged-devices=*,except:interface-name:{STATION}\n"
    )
    # Seeing /sys read-only, it does not wait for udev, which the guest lacks.
    launch = (
        "mount -o remount,bind,ro /sys && mkdir -p /var/lib/NetworkManager && exec NetworkManager --debug"
    )
    pid = shell.start(["unshare", "--mount", "--propagation", "unchanged", "sh", "-c", launch])
    shell.wait_for_text(pid, "unavailable -> disconnected")
    return pid


def start_iwd() -> int:
    system.start_dbus()
    Path("/etc/iwd/main.conf").write_text("[General]\nUseDefaultInterface=true\n")
    pid = shell.start(f"mkdir -p /var/lib/iwd; exec /usr/libexec/iwd -d -i {STATION}")
    shell.wait_for_text(pid, "new state: autoconnect")
    return pid
