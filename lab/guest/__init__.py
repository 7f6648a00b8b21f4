"""Code that runs inside the guest. The host calls `module.function` here as `guest.module.function`."""
