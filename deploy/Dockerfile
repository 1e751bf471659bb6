# From the top of the checkout: docker build -f deploy/Dockerfile -t botplatform .
# Your own image starts FROM this one, and copies its bots into /app.
FROM python:3.15-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.15-slim-bookworm
# Version 15, for `backup` and `restore`, which need the server's major version.
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/botplatform botplatform
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH BOTPLATFORM_HOME=/var/lib/botplatform PYTHONUNBUFFERED=1
USER botplatform
WORKDIR /app
ENTRYPOINT ["botplatform"]
CMD ["worker"]
