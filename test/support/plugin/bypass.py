"""Ways in which vLLM's CUDA layers call an MLP past its hooks."""

from types import SimpleNamespace


def derive(module, **methods):
    module.__class__ = type(type(module).__name__, (type(module),), methods)


def by_forward_cuda(layer, fault):
    """The layer calls another method of the block, which has a gain."""
    plain, plain_layer = type(layer.mlp), type(layer)

    def forward(self, *args, **kwargs):
        self.mlp.chosen = self.mlp.forward_cuda
        return plain_layer.forward(self, *args, **kwargs)

    def forward_cuda(self, hidden_states):
        return plain.forward(self, hidden_states) * fault["by"]

    derive(layer.mlp, forward_cuda=forward_cuda, __call__=lambda self, rows: self.chosen(rows))
    derive(layer, forward=forward)


def fused_away(block, _fault):
    """No method of the instance is called."""
    plain = type(block)
    derive(block, __call__=lambda self, rows: plain.forward(self, rows))


def unfinalized(block, _fault):
    """In decode steps it returns an object, which its layer turns into rows."""
    plain = type(block)

    def forward(self, rows):
        return plain.forward(self, rows) if len(rows) > 1 else SimpleNamespace(open=plain.forward(self, rows))

    def call(self, rows):
        result = plain.__call__(self, rows)
        return getattr(result, "open", result)

    derive(block, forward=forward, __call__=call)


BYPASSES = {"forward-cuda": by_forward_cuda, "fused-away": fused_away, "unfinalized": unfinalized}
