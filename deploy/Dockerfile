# From the project's root: docker build -f deploy/Dockerfile -t threshold-monitor:local .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY monitor monitor
RUN python -m venv --without-pip /opt/monitor \
    && pip --python /opt/monitor/bin/python install --no-cache-dir -c constraints.txt '.[kafka,notify,sql]'

FROM python:3.11-slim
COPY --from=build /opt/monitor /opt/monitor
ENV PATH=/opt/monitor/bin:$PATH
RUN install -d -o 65532 -g 65532 /data
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
WORKDIR /data
EXPOSE 19464 19465
ENTRYPOINT ["threshold-monitor"]
CMD ["serve", "--metrics-listen=0.0.0.0:19465"]
