FROM python:3.11-slim AS base
ENV PATH=/opt/querist/bin:$PATH HF_HOME=/opt/querist/models

FROM base AS build
WORKDIR /source
COPY deploy/requirements.lock deploy/
RUN python -m venv /opt/querist \
    && pip install --no-cache-dir --require-hashes -r deploy/requirements.lock
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && pip check \
    && python -c "from querist.features.encoder_choice import download_defaults; download_defaults()" \
    && chmod -R a+rX /opt/querist

FROM base
COPY --from=build /opt/querist /opt/querist
RUN useradd --uid 10001 --create-home querist
USER 10001
ENV QUERIST_HOST=0.0.0.0
EXPOSE 8000
ENTRYPOINT ["querist"]
CMD ["api"]
