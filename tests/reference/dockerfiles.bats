#!/usr/bin/env bats
# Dockerfiles under berth and under buildah, and with real installers of packages.
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

CASES=$BATS_TEST_DIRNAME/dockerfile_cases.py

@test "the Dockerfiles in dockerfiles/ give the same files, owners and config as with buildah" {
	need 'root and micromamba, to run buildah' test -s "$BUILDAH_RESULTS"
	on_own_network : "$CASES" berth "$FIXTURES/oci" "$T/results.json"
	run -0 "$CASES" compare "$BUILDAH_RESULTS" "$T/results.json"
	((${output%% *} >= 60))
}

# Builds the Dockerfile on standard input without a network. $BASE is Debian with apt, dnf and pip.
build_with_installers() {
	need 'root, to make a Debian image' test -n "$INSTALLERS"
	cat <(echo 'ARG BASE') - >Dockerfile
	on_own_network : berth build -t lab --build-arg "BASE=$INSTALLERS" .
}

@test "apt installs a package that adds a user" {
	"$HERE/apt-repository.sh" repository 1
	build_with_installers <<-'END'
		FROM $BASE
		ARG DEBIAN_FRONTEND=noninteractive
		RUN --mount=source=repository,target=/repository --mount=type=cache,target=/var/lib/apt/lists \
		    echo 'deb [trusted=yes] file:/repository ./' >/etc/apt/sources.list && \
		    apt-get update && apt-get install -y service
		USER service
		RUN stat -c %U /var/lib/service >/var/lib/service/owner && id -un >>/var/lib/service/owner
	END
	prints $'service 1\nservice\nservice' berth run -q lab sh -ec 'service-version; cat /var/lib/service/owner'
}

@test "dnf installs a package whose files have another owner" {
	cat >service.spec <<-'END'
		Name: service
		Version: 1
		Release: 1
		Summary: a service
		License: MIT
		BuildArch: noarch
		AutoReqProv: no
		Provides: /bin/sh
		%description
		%install
		mkdir -p %{buildroot}/var/lib/service
		echo installed >%{buildroot}/var/lib/service/state
		%pre
		useradd --system service
		%files
		%attr(750, service, service) /var/lib/service
	END
	build_with_installers <<-'END'
		FROM $BASE AS repository
		COPY service.spec .
		RUN rpmbuild -bb --define '_rpmdir /repository' service.spec && createrepo_c /repository
		FROM $BASE
		RUN --mount=from=repository,source=/repository,target=/repository \
		    dnf -y --releasever=1 --nogpgcheck --repofrompath=lab,/repository install service
		RUN rpm --verify service && stat -c '%U %a' /var/lib/service >/owner
	END
	prints $'installed\nservice 750' berth run -q lab cat /var/lib/service/state /owner
}

@test "pip installs a package, and then replaces it" {
	python3 "$HERE/python_packages.py" wheel wheels first 1
	python3 "$HERE/python_packages.py" wheel wheels first 2
	build_with_installers <<-'END'
		FROM $BASE
		ENV PIP_BREAK_SYSTEM_PACKAGES=1 PIP_NO_INDEX=1
		COPY wheels /tmp/wheels
		RUN pip install -f /tmp/wheels first==1
		RUN pip install -f /tmp/wheels --upgrade first
	END
	prints 2 berth run -q lab python3 -c 'import first; print(first.VERSION)'
	prints first-2.dist-info berth run -q lab sh -c 'ls /usr/local/lib/*/dist-packages | grep dist-info'
}

@test "micromamba creates an environment for a user who is not root" {
	need micromamba test -n "$MICROMAMBA"
	cp "$MICROMAMBA" .
	python3 "$HERE/python_packages.py" channel channel first 1
	build_with_installers <<-'END'
		FROM $BASE
		COPY micromamba /usr/local/bin/
		RUN useradd -m lab && install -d -o lab /opt/conda
		USER lab
		RUN --mount=source=channel,target=/channel \
		    micromamba create -y -p /opt/conda/lab --override-channels -c /channel first
		ENV PATH=/opt/conda/lab/bin:$PATH
	END
	prints 1 berth run -q lab python -c 'import first; print(first.VERSION)'
}
