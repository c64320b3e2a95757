# From the repository's root: docker build -f infra/Dockerfile --target cpu -t omnimotion:0.2.0 .

FROM python:3.12-slim-bookworm AS empty
ENV PATH=/opt/omnimotion/venv/bin:/usr/local/bin:/usr/bin:/bin \
    HF_HOME=/opt/omnimotion/hub \
    NUMBA_CACHE_DIR=/opt/omnimotion/numba \
    NUMBA_CPU_NAME=generic \
    OMNIMOTION_HOME=/home/omnimotion \
    HOME=/home/omnimotion \
    MALLOC_ARENA_MAX=2 \
    PYTHONUNBUFFERED=1
RUN useradd --uid 65532 --user-group --create-home --home-dir /home/omnimotion omnimotion \
    && install -d -o 65532 -g 65532 /opt/omnimotion
USER 65532:65532
WORKDIR /home/omnimotion
RUN python -m venv /opt/omnimotion/venv
EXPOSE 50051
ENTRYPOINT ["omnimotion"]
CMD ["serve", "--listen", "0.0.0.0:50051"]

FROM empty AS wheel
COPY --chown=65532:65532 . /tmp/source
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /tmp/wheel /tmp/source

# On Linux, torch's usual build is the one for CUDA, and brings NVIDIA's libraries with it.
FROM empty AS cuda
# GKE mounts the node's driver here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=$PATH:/usr/local/nvidia/bin
ARG EXTRAS=server,train
ARG TEXT_ENCODERS=""
RUN pip install --no-cache-dir torch==2.13.0
COPY infra/warm.py /opt/omnimotion/warm.py
RUN --mount=from=wheel,source=/tmp/wheel,target=/tmp/wheel \
    pip install --no-cache-dir "$(ls /tmp/wheel/*.whl)[$EXTRAS]" && python /opt/omnimotion/warm.py "$TEXT_ENCODERS"

FROM empty AS cpu
ARG EXTRAS=server,train
ARG TEXT_ENCODERS=""
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY infra/warm.py /opt/omnimotion/warm.py
RUN --mount=from=wheel,source=/tmp/wheel,target=/tmp/wheel \
    pip install --no-cache-dir "$(ls /tmp/wheel/*.whl)[$EXTRAS]" && python /opt/omnimotion/warm.py "$TEXT_ENCODERS"
