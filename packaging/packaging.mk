# The Debian package, and the tests that install it in a guest.

DEB_WORK = .build/deb

.PHONY: deb test-system

deb:
	scripts/need dpkg-dev binutils
	rm -rf $(DEB_WORK) .build/keygate_*.deb
	$(MAKE) install PREFIX=/usr DESTDIR="$(CURDIR)/$(DEB_WORK)/debian/keygate"
	packaging/build-deb $(DEB_WORK) .build

test-system: deb
	scripts/need lintian debootstrap qemu-system-x86 e2fsprogs
	lintian --fail-on error .build/keygate_*.deb
	Tests/System/run .build/keygate_*.deb $(RELEASE)/keygate-sim $(SCENARIOS)
