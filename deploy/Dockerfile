FROM python:3.12.11-slim-bookworm

# The osmium wheel links against expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 landpulse

COPY requirements/run.txt /source/requirements/
RUN pip install --no-cache-dir -r /source/requirements/run.txt
COPY pyproject.toml README.md LICENSE /source/
COPY shared /source/shared
COPY services /source/services
COPY app /source/app
RUN pip install --no-cache-dir --no-deps /source

USER 10001
WORKDIR /home/landpulse
ENV NUMBA_CACHE_DIR=/home/landpulse/.cache/numba
# One small map compiles the Numba kernels, so that no container has to.
RUN landpulse map "$(python -c 'from landpulse.maps.simulation import helsinki; print(helsinki())')" \
    --cell-size 75 -o /tmp/cells.csv && rm /tmp/cells.csv

ENTRYPOINT ["landpulse"]
