# The installation of the rule service.

.PHONY: install-rules uninstall-rules

# A service that is running is left alone, since a restart would end its commands.
install-system: install-rules
install-rules: build
	install -D -m 755 $(RELEASE)/keygate-rulesd "$(DESTDIR)$(LIBEXECDIR)/keygate-rulesd"
	install -D -m 644 -t "$(SHARE)/man/man8" rules/keygate-rulesd.8
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" rules/keygate-rulesd.socket
	sed 's|@LIBEXECDIR@|$(LIBEXECDIR)|' rules/keygate-rulesd.service.in | \
		install -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/keygate-rulesd.service"
ifneq ($(IS_LIVE_INSTALL),)
	mkdir -p -m 755 /etc/keygate /etc/keygate/rules
	if [ -d /run/systemd/system ]; then systemctl daemon-reload && \
		systemctl enable --now keygate-rulesd.socket; fi
endif

# After the PAM parts, whose removal can be refused.
uninstall-rules: uninstall-system
ifneq ($(IS_LIVE_INSTALL),)
	if [ -d /run/systemd/system ] && [ -e "$(UNITDIR)/keygate-rulesd.socket" ]; then \
		systemctl disable --now keygate-rulesd.socket && systemctl stop keygate-rulesd.service; fi
endif
	rm -f "$(DESTDIR)$(LIBEXECDIR)/keygate-rulesd" "$(SHARE)/man/man8/keygate-rulesd.8" \
		"$(DESTDIR)$(UNITDIR)/keygate-rulesd.socket" "$(DESTDIR)$(UNITDIR)/keygate-rulesd.service"
