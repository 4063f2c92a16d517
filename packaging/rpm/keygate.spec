# It packs files that are built and stripped already. build-rpm gives the macros.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: keygate
Version: %{keygate_version}
Release: 1
Summary: Approve commands, secrets and logins with a FIDO2 security key
License: MIT
Requires: age
Requires(pre): shadow-utils
Requires(post): coreutils
Requires(post): (policycoreutils if selinux-policy)

%description
KeyGate asks for a touch, a PIN or a fingerprint on a security key before a
command runs or a secret is released. Its PAM module does the same for sudo,
polkit, login screens and screen lockers.
Installing the package changes no PAM configuration.

%package debuginfo
Summary: Debugging symbols for keygate
AutoReqProv: no
Requires: keygate = %{version}-%{release}

%description debuginfo
A debugger finds them by each program's build id.

%install
cp -a %{keygate_tree}/. %{buildroot}

%pre
%include %{keygate_steps}
keygate_prepare

%post
%include %{keygate_steps}
if [ "$1" = 1 ]; then keygate_activate; else keygate_reload; fi || :

%preun
[ "$1" = 0 ] || exit 0
# A stack that requires a missing module denies everyone, so a failure here stops the removal.
keygate pam disable --all || exit
%include %{keygate_steps}
keygate_deactivate || :

%files
%dir /etc/keygate
%dir /etc/keygate/rules
/usr/bin/*
/usr/libexec/*
/usr/lib64/security/*
/usr/lib/systemd/system/*
/usr/lib/udev/rules.d/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/polkit-1/rules.d/*
/usr/share/selinux/packages/keygate.cil
/usr/share/zsh/site-functions/*
%doc /usr/share/man/man*/*
%doc /usr/share/doc/keygate

%files debuginfo
/usr/lib/debug/.build-id/*/*
