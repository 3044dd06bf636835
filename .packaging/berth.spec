# From a checkout: rpmbuild -bb --build-in-place .packaging/berth.spec
Name:           berth
Version:        %(sed -n 's/^VERSION := //p' Makefile)
Release:        1%{?dist}
Summary:        Rootless container job runtime for research clusters
License:        Apache-2.0

BuildRequires:  gcc make /usr/bin/go-md2man libfdt-devel
BuildRequires:  pkgconfig(jansson) pkgconfig(libseccomp) pkgconfig(libcap) pkgconfig(mount)
BuildRequires:  pkgconfig(libarchive) pkgconfig(libcurl) pkgconfig(libcrypto) pkgconfig(libisal)
BuildRequires:  pkgconfig(libdeflate) pkgconfig(libzstd) pkgconfig(yaml-0.1) pkgconfig(libelf)
BuildRequires:  pkgconfig(libsquashfs1) >= 1.2 pkgconfig(fuse3) >= 3.3

# berth loads it with dlopen, which the dependency generator does not see.
Requires:       libmount.so.1()(64bit)

# The RPATH is meant: it keeps a module's LD_LIBRARY_PATH from replacing berth's libraries.
%global __brp_check_rpaths %{nil}
# The probe runs in images, on their libraries.
%global __requires_exclude_from berth-probe$
%global debug_package %{nil}

%description
berth runs a job script inside an OCI or Apptainer image, as the user, under
the limits that Slurm, PBS or Kubernetes hands over. It needs no daemon, no
setuid helper and no subordinate ids.

%build
%make_build

%install
make install DESTDIR=%{buildroot} PREFIX=%{_prefix}

%files
%license LICENSE
%{_bindir}/berth
%{_prefix}/libexec/berth
%{_datadir}/berth
%{_datadir}/bash-completion/completions/berth
%{_datadir}/zsh/site-functions/_berth
%{_mandir}/man?/berth*
