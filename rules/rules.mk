# The installation of the rule service.

.PHONY: install-rules uninstall-rules

install-system: install-rules
install-rules: build install-sandbox
	install -D -m 755 $(RELEASE)/keygate-rulesd "$(DESTDIR)$(LIBEXECDIR)/keygate-rulesd"
	install -D -m 644 -t "$(SHARE)/man/man8" rules/keygate-rulesd.8
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" rules/keygate-rulesd.path
	rm -f "$(DESTDIR)$(UNITDIR)/keygate-rulesd.socket"
	sed 's|@LIBEXECDIR@|$(LIBEXECDIR)|' rules/keygate-rulesd.service.in | \
		install -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/keygate-rulesd.service"
ifneq ($(IS_LIVE_INSTALL),)
	mkdir -p -m 755 /etc/keygate /etc/keygate/rules
endif

# After the PAM parts, whose removal can be refused.
uninstall-rules: uninstall-system
ifneq ($(IS_LIVE_INSTALL),)
	if [ -d /run/systemd/system ] && [ -e "$(UNITDIR)/keygate-rulesd.path" ]; then \
		systemctl disable --now keygate-rulesd.path && systemctl stop keygate-rulesd.service; fi
endif
	rm -f "$(DESTDIR)$(LIBEXECDIR)/keygate-rulesd" "$(SHARE)/man/man8/keygate-rulesd.8" \
		"$(DESTDIR)$(UNITDIR)/keygate-rulesd.path" "$(DESTDIR)$(UNITDIR)/keygate-rulesd.service"
