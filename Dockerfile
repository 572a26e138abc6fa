FROM python:3.14-slim

COPY requirements/service.txt /tmp/
RUN pip install --no-cache-dir --no-deps --requirement /tmp/service.txt

COPY pyproject.toml README.md LICENSE /src/
COPY app /src/app
COPY worker /src/worker
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --uid 10001 --create-home fisherlens \
    && install --directory --owner fisherlens --mode 700 /data

USER fisherlens
ENV FISHERLENS_STORE_URL=/data
EXPOSE 8000
ENTRYPOINT ["fisherlens"]
CMD ["serve", "--host", "0.0.0.0", "--workers", "0"]
