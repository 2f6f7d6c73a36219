# From the repository's root: docker build -f infra/container/Dockerfile -t tickwork .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends bash ca-certificates curl jq tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --create-home --home-dir /data tickwork

COPY pyproject.toml README.md requirements-dev.txt /opt/source/
COPY functions /opt/source/functions
COPY infra/container /opt/source/infra/container
COPY shared /opt/source/shared
RUN PIP_NO_CACHE_DIR=1 bash /opt/source/infra/container/install.sh /opt/tickwork

ENV PATH=/opt/tickwork/bin:$PATH PYTHONUNBUFFERED=1
# Gunicorn, which serves api, tick and run, would put a socket in the home folder, which may be read-only.
ENV XDG_RUNTIME_DIR=/tmp
# `docker stop` kills the server 10 s after SIGTERM. To give steps longer, raise both this and --stop-timeout.
ENV TICKWORK_DRAIN=8s
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
EXPOSE 8080
# tini passes SIGTERM on, and reaps the processes that scripts leave behind.
ENTRYPOINT ["tini", "--", "/opt/tickwork/start"]
CMD ["serve"]
