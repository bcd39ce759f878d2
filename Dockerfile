FROM python:3.13-slim AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir 'uv>=0.14,<0.15'
ENV UV_PROJECT_ENVIRONMENT=/opt/denshare UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# The dependencies come first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY app app
COPY migrations migrations
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-editable
# The libraries' own tests and headers, and Arrow's clients for Flight and cloud storage, are never loaded.
RUN cd /opt/denshare/lib/python*/site-packages && find . -type d -name tests -prune -exec rm -r {} + && cd pyarrow && rm -rf include *flight* *arrow_azure* *arrow_gcs* *arrow_s3* _azurefs* _gcsfs* _s3fs*

# Two fifths of OpenDP's library are symbols for a debugger.
FROM python:3.13-slim AS stripped
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
COPY --from=build /opt/denshare /opt/denshare
RUN strip --strip-unneeded /opt/denshare/lib/python*/site-packages/opendp/lib/*.so

FROM python:3.13-slim
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --create-home denshare && install -d -o denshare -m 700 /data /secrets /export
COPY --from=stripped /opt/denshare /opt/denshare
ENV PATH=/opt/denshare/bin:$PATH DENSHARE_HOST=0.0.0.0 DENSHARE_PORT=8000 DENSHARE_DATABASE=sqlite:////data/denshare.db
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s --interval=10s --timeout=10s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['DENSHARE_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
CMD ["denshare", "serve"]
