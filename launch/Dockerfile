# For hosts with NVIDIA GPUs. JAX's wheels include CUDA; the host needs a driver for CUDA 13.
#
#   docker build --file launch/Dockerfile --tag w2vjax .
#   docker run --init --gpus all --shm-size=1g --ulimit memlock=-1 --stop-timeout 120 \
#       --volume "$PWD:/data" w2vjax train corpus.txt --out run
#
# NCCL, which connects several GPUs, needs more shared and pinned memory than Docker's defaults.
# --stop-timeout leaves time to save a checkpoint after `docker stop`.
FROM python:3.14-slim
COPY pyproject.toml README.md /source/
COPY w2vjax /source/w2vjax
RUN pip install --no-cache-dir "/source[cuda]"
WORKDIR /data
ENTRYPOINT ["w2vjax"]
