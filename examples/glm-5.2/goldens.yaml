#   goldens capture --target sm100 --controls 1     # on the trusted machine
#   goldens check --target sm120                    # on the port

suite: reference
suites:
  reference:
    - name: prose
      prompt: "A tide table is a promise made by the moon. Harbour pilots trust it, but they also"
    - name: code
      prompt: |
        def merge_intervals(intervals):
            """Return the sorted list of intervals, with overlapping ones joined."""
    # Four prefill chunks, and far past the indexer's top 2,048.
    - name: long
      tokens: 8000

# Both targets share these.
engine:
  kv_cache_dtype: fp8_ds_mla
  max_model_len: 32768
  max_num_seqs: 1
  max_num_batched_tokens: 2048
  enforce_eager: true
  max_logprobs: 50

targets:
  sm100:
    model: /models/GLM-5.2-FP8
    python: python3
    engine:
      pipeline_parallel_size: 4
      gpu_memory_utilization: 0.509
    env:
      # Indexers are on layers 0, 1, 2, 6, 10, ... 74, so this starts stages 2 to 4 on layers that have none. vLLM 0.32
      # does not hand the selection across stages: `capture` warns, and marks layers 21, 40, 41 and 59 to 61 as suspect.
      VLLM_PP_LAYER_PARTITION: 21,19,19,19
      # This partition starts every stage on a layer with an indexer:
      # VLLM_PP_LAYER_PARTITION: 18,20,20,20

  sm120:
    model: /models/GLM-5.2-FP8
    # The port runs in a container that has neither Node nor this folder.
    launch: docker exec -i vllm-sm120
    python: python3
    engine:
      tensor_parallel_size: 8
      gpu_memory_utilization: 0.92
    env:
      NCCL_P2P_LEVEL: SYS
