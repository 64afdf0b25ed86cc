// vLLM has moved its requirement files, so each recipe takes the first that the commit has.
const prelude = `
"$GOLDENS_BASE_PYTHON" -m venv "$GOLDENS_WORK/venv"
. "$GOLDENS_WORK/venv/bin/activate"
export SCCACHE_CACHE_SIZE="\${SCCACHE_CACHE_SIZE:-100G}"
first() { for file; do [ -f "$file" ] && break; done; echo "$file"; }
`;

/** Builds of vLLM. They go into an environment of their own, because the user's may be the one that the golden trusts. */
export const recipes = new Map([
  [
    "nvidia",
    `${prelude}
python -m pip install -r "$(first requirements/build/cuda.txt requirements/build.txt)"
python -m pip install --no-build-isolation --editable .`,
  ],
  [
    "amd",
    `${prelude}
python -m pip install -r requirements/rocm.txt -r "$(first requirements/build/rocm.txt requirements/rocm-build.txt)"
PYTORCH_ROCM_ARCH="\${PYTORCH_ROCM_ARCH:-gfx90a;gfx942}" python setup.py develop`,
  ],
]);
