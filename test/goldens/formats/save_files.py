"""Save files with the real torch, numpy and safetensors. Beside them, `expected.json` has each tensor's values."""

import collections
import json
import pathlib
import sys
import zipfile

import numpy as np
import torch
from safetensors.torch import save_file

out = pathlib.Path(sys.argv[1])
torch.manual_seed(0)
expected = {}


def describe(value):
    if isinstance(value, torch.Tensor):
        value = (torch.view_as_real(value) if value.is_complex() else value).detach().double().numpy()
    return {"shape": list(value.shape), "float64": value.astype("<f8").tobytes().hex()}


def expect(name, tensors):
    expected[name] = {key: describe(value) for key, value in tensors.items()}
    return out / name


def every_code(dtype):
    bits = torch.uint8 if dtype.itemsize == 1 else torch.int16
    return torch.arange(256**dtype.itemsize).to(bits).view(dtype)


small = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float16", "bfloat16"]
codes = {name: every_code(getattr(torch, name)) for name in small}
torch.save(codes, expect("codes.pt", codes))
save_file(codes, expect("codes.safetensors", codes))

base = torch.randn(6, 5, 4)
attributed = torch.randn(3)
attributed.note = "kept by torch.save"
tensors = {
    "base": base,
    "row": base[2],
    "permuted": base.permute(2, 0, 1),
    "stepped": base[1::2, :, 1:3],
    "expanded": base[0, :, :1].expand(3, 5, 7),
    "diagonal": base.diagonal(dim1=1, dim2=2),
    "bf16": base.bfloat16().transpose(0, 2),
    "parameter": torch.nn.Parameter(base + 1),
    "attributed": attributed,
    "scalar": torch.tensor(2.5),
    "empty": torch.zeros(0, 3),
    "complex": torch.randn(2, 3, dtype=torch.complex64).T,
    "longs": torch.tensor([-(2**53), -1, 2**31, 2**40 + 1]),
    "bool": base[0] > 0,
}
for protocol in (2, 3, 4, 5):
    torch.save(tensors, expect(f"views-{protocol}.pt", tensors), pickle_protocol=protocol)
torch.save(tensors, expect("views-legacy.bin", tensors), _use_new_zipfile_serialization=False)
with zipfile.ZipFile(out / "views-2.pt") as plain, zipfile.ZipFile(expect("deflated.pt", tensors), "w") as packed:
    for name in plain.namelist():
        packed.writestr(name, plain.read(name), zipfile.ZIP_DEFLATED)

grid = base.numpy()
arrays = {"c": grid, "fortran": np.asfortranarray(grid), "big": grid.astype(">f8"), "half": grid.astype(">f2").T}
np.savez(expect("arrays.npz", arrays), **arrays)
np.savez_compressed(expect("arrays-deflated.npz", arrays), **arrays)
np.save(expect("fortran.npy", {"tensor": grid}), np.asfortranarray(grid.astype(">f4")))
records = np.array([(1, [2.5, 3]), (4, [5, 6])], dtype=np.dtype([("id", "u1"), ("it's", ">f4", 2)], align=True))
np.save(expect("records.npy", {"id": records["id"], "it's": records["it's"]}), records)

mixed = {
    "arrays": arrays,
    "steps": [{7: base[0]}, collections.OrderedDict(w=base[1])],
    "plain": collections.defaultdict(list, ints=[-1, 255, 65536, -(2**31), 2**40], text="é☃", none=None, flag=True),
    "numpy": [np.float32(1.5), np.int64(-3), np.bool_(True)],
    "hashes": [2**60 + 1, -(2**70) - 1, 2**53 - 1, np.int64(-(2**60) - 1), np.uint64(2**64 - 1)],
    "torch": [torch.Size([2, 3]), torch.bfloat16, torch.device("cpu"), torch.__version__, {1, 2}, b"", b"\xff"],
}
leaves = {f"arrays.{key}": value for key, value in arrays.items()} | {"steps.0.7": base[0], "steps.1.w": base[1]}
for protocol in (2, 5):
    torch.save(mixed, expect(f"mixed-{protocol}.pt", leaves), pickle_protocol=protocol)

torch.save(torch.nn.Linear(2, 2), out / "module.pt")
torch.save(torch.eye(3).to_sparse(), out / "sparse.pt")
torch.save(base._neg_view(), out / "negated.pt")
np.savez_compressed(out / "large.npz", ramp=np.arange(3_000_000, dtype="<f4"))
(out / "expected.json").write_text(json.dumps(expected))
