FROM python:3.11-slim AS base
ENV PATH=/opt/querist/bin:$PATH

FROM base AS build
WORKDIR /source
COPY deploy/requirements.lock deploy/
RUN python -m venv /opt/querist \
    && pip install --no-cache-dir --require-hashes -r deploy/requirements.lock
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && pip check \
    && HF_HUB_CACHE=/opt/querist/share/querist/encoders \
    python -c "from querist.features.encoder_choice import download_defaults; download_defaults()" \
    && chmod -R a+rX /opt/querist

FROM base
COPY --from=build /opt/querist /opt/querist
# Other encoders are downloaded to /cache, which a volume makes writable in a read-only container.
RUN useradd --uid 10001 --create-home querist && install -d -o querist /cache
USER 10001
ENV QUERIST_HOST=0.0.0.0 HF_HOME=/cache
EXPOSE 8000
ENTRYPOINT ["querist"]
CMD ["api"]
