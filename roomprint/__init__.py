"""Indoor localization from WiFi and BLE signal strength."""
