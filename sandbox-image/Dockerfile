ARG BASE=debian:bookworm-slim
FROM $BASE

# Debian's SciPy and fontTools ask for a compiler and for data that only their own builds use, about
# 1 GB in all. An empty package stands in for those.
RUN mkdir -p /tmp/unneeded/DEBIAN \
  && printf '%s\n' 'Package: unneeded' 'Version: 1' 'Architecture: all' 'Maintainer: Skye' \
    'Provides: python3-pythran, python3-pil.imagetk, unicode-data (= 99)' 'Description: Stands in for build tools' \
    >/tmp/unneeded/DEBIAN/control \
  && dpkg-deb --build /tmp/unneeded && dpkg -i /tmp/unneeded.deb \
  && apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    python3 python-is-python3 python3-numpy python3-scipy python3-sympy python3-pandas python3-matplotlib \
    python3-openpyxl python3-xlrd python3-odf python3-docx python3-pypdf python3-reportlab python3-pil \
    python3-bs4 python3-lxml python3-yaml python3-requests python3-tabulate \
    fonts-dejavu-core fonts-liberation2 poppler-utils \
    ca-certificates curl file jq procps sqlite3 unzip xz-utils zip \
  && find /usr/lib/python3/dist-packages -type d -name tests -prune -exec rm -rf {} + \
  && rm -rf /var/lib/apt/lists/* /var/cache/apt /usr/share/doc /usr/share/man /usr/share/locale /tmp/* \
  && useradd --uid 65532 --home-dir /tmp sandbox

# Last on the path, so that scripts can import from it but an upload named random.py breaks nothing.
RUN echo /workspace >/usr/lib/python3/dist-packages/workspace.pth

ENV MPLBACKEND=Agg
USER 65532
WORKDIR /workspace
