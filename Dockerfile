# The image for the Kubernetes recipe in docs/cluster.md. UNTRIED: it has never been built.
# Spark's own image has Python 3.10, so Spark is copied into one with a newer Python.
ARG SPARK_IMAGE=apache/spark:4.3.0
FROM ${SPARK_IMAGE} AS spark

# This stage has the compiler that gensim needs.
FROM python:3.14-trixie AS environment
WORKDIR /src
COPY pyproject.toml uv.lock README.md ./
COPY socialrec_spark socialrec_spark
RUN pip install --no-cache-dir uv \
    && UV_PROJECT_ENVIRONMENT=/opt/environment \
        uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.14-slim-trixie
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-25-jre-headless libnss-wrapper procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 185 --home-dir /nonexistent spark
COPY --from=spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
COPY --from=environment /opt/environment /opt/environment
ENV SPARK_HOME=/opt/spark PATH=/opt/environment/bin:$PATH

WORKDIR /opt/socialrec
COPY jobs jobs
# The demo compiles the kernels and fetches the GraphFrames jars, so that no pod has to.
RUN socialrec demo --output /tmp/demo --set spark.jars.ivy=/tmp/ivy \
    && cp /tmp/ivy/jars/io.graphframes_*.jar /opt/spark/jars/ \
    && rm -r /tmp/demo /tmp/ivy
COPY nightly.toml ./

WORKDIR /opt/spark/work-dir
USER 185
ENTRYPOINT ["/opt/entrypoint.sh"]
