backend: transformers
python: python
engine:
  skip_tokenizer_init: true
targets:
  trusted:
    model: ./sound
  port:
    model: ./port
