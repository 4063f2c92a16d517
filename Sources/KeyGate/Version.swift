package let keyGateVersion = "1.1.0"
