package let keyGateVersion = "1.0.0"
