FROM python:3.12-slim

COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home --uid 1000 bandsweep \
    && install -d -o bandsweep /data /files

USER bandsweep
# Without this file and the first two variables, a Ray head contacts cloud metadata addresses and
# Ray's statistics server.
RUN echo '{}' > /home/bandsweep/ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    RAY_AUTH_MODE=token \
    BANDSWEEP_CACHE=/data/cache \
    BANDSWEEP_FILES=/files
WORKDIR /lab
CMD ["bandsweep", "--help"]
