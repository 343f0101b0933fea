# From the repository's root: docker build -f k8s/Dockerfile -t mocaption:0.1.0 .
# One image serves both overlays: torch's default wheel brings CUDA's libraries, and runs without a GPU too.
FROM python:3.11-slim AS build
RUN python -m venv /opt/mocaption
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY platform platform
COPY jobs jobs
COPY serving serving
COPY configs configs
RUN --mount=type=cache,target=/root/.cache/pip /opt/mocaption/bin/pip install --constraint constraints.txt .

FROM python:3.11-slim
# KubeRay starts Ray from a login shell, which resets PATH.
RUN useradd --uid 1000 --create-home mocaption \
    && echo 'export PATH=/opt/mocaption/bin:$PATH' > /etc/profile.d/mocaption.sh
COPY --from=build /opt/mocaption /opt/mocaption
ENV PATH=/opt/mocaption/bin:$PATH RAY_USAGE_STATS_ENABLED=0
USER 1000:1000
WORKDIR /home/mocaption
CMD ["mocaption", "--help"]
