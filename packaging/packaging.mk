# The packages, and the tests that install them.

STAGE = .build/stage
DIST = .build/dist
# What the guest runs on Debian 13.
MAIN_SCENARIOS = test_sudo_with_password_and_touch test_passwordless_sudo_with_a_pin on_sudo_rs \
	test_pkexec test_setup_mends_permissions_and_enables_sudo \
	test_a_rule_runs_for_a_sandboxed_caller_and_shares_its_turn_and_attempts_with_pam \
	test_the_rule_service_listens_only_while_a_rule_exists_and_its_children_have_no_rights \
	on_a_card \
	test_upgrade_keeps_everything_and_removal_keeps_the_data

.PHONY: stage deb dist guest-tools test-system test-debian-13 test-greeters test-confinement test-recipes test-release

stage:
	scripts/need binutils
	rm -rf $(STAGE)
	$(MAKE) install PREFIX=/usr PAMDIR=/usr/lib/security DESTDIR="$(CURDIR)/$(STAGE)/tree"
	packaging/stage $(STAGE)

deb: stage
	scripts/need dpkg-dev
	rm -f .build/keygate_*.deb
	packaging/build-deb $(STAGE) .build

dist: stage
	scripts/need dpkg-dev rpm libarchive-tools zstd xz-utils
	rm -rf $(DIST)
	packaging/build-deb $(STAGE) $(DIST) --symbols
	for kind in rpm arch tarball; do packaging/build-$$kind $(STAGE) $(DIST) || exit; done
	cd $(DIST) && LC_ALL=C sh -c 'sha256sum keygate* >SHA256SUMS'
	ls -l $(DIST)

guest-tools:
	scripts/need lintian debootstrap qemu-system-x86 e2fsprogs

test-system: deb guest-tools
	lintian --fail-on error .build/keygate_*.deb
	Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim $(SCENARIOS)

test-debian-13: deb guest-tools
	GUEST=debian-13 Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim $(MAIN_SCENARIOS)

# CI runs the first two. `gnome` is GNOME's lock screen.
GREETERS ?= login lightdm gdm gnome sddm gtkgreet tuigreet
test-greeters: deb
	scripts/need mmdebstrap systemd-container imagemagick util-linux mount
	Tests/Greeters/run .build/keygate_*.deb $(RELEASE)/keygate-sim .build/greeters $(GREETERS)

test-confinement: deb guest-tools
	scripts/need rpm attr
	rm -f .build/keygate-*.rpm
	packaging/build-rpm $(STAGE) .build
	GUEST=confined BOOT='security=selinux enforcing=1' RPM="$$(echo .build/keygate-[0-9]*.rpm)" \
		Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim under_selinux
	GUEST=confined BOOT=security=apparmor Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim under_apparmor

# The manual's recipes for a disk and for a password manager.
test-recipes: deb guest-tools
	GUEST=disk Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim the_recipe_opens_a_luks_volume
	$(MAKE) test-greeters GREETERS=keepassxc

# `make test-release PARTS=packages` runs one part.
test-release: dist guest-tools
	scripts/need mmdebstrap nix-bin git
	scripts/need-conda --required
	Tests/Release/run $(DIST) $(PARTS)
