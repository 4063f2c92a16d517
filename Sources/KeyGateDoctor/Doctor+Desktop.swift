import KeyGateDesktop

// The checks on the settings that need the agent.
extension Doctor {
  func desktop() -> [Finding] {
    let settings = engine.settings
    guard let agent,
      settings.lockOnRemoval || settings.rememberPIN > .zero || settings.lease > .zero
    else { return [] }
    let starts = Finding("agent") {
      try agent.start()
      return "The agent starts and answers."
    }
    return [starts] + (settings.lockOnRemoval ? [lockOnRemoval()] : [])
  }

  private func lockOnRemoval() -> Finding {
    let check = "lock-on-removal"
    guard (try? Logind().hasSessionToLock()) == true else {
      return Finding(
        check, .fault, "logind knows no session of yours at this machine, so none would be locked.",
        fix: "Log in at the machine, with systemd-logind or elogind running.")
    }
    guard let listener = LockListeners.running() else {
      return Finding(
        check, .fault,
        "No program that is known to listen for logind's lock signal runs, so pulling the key may lock nothing.",
        fix:
          "Start one with your session: `swayidle -w lock 'swaylock -f'`, `xss-lock -- i3lock -n` "
          + "or hypridle. `loginctl lock-session` tests it.")
    }
    return Finding(check, .ok, "\(listener) locks the screen when the key is pulled out.")
  }
}
