"""The base class that stands in for `Function` where its subclasses cannot be made static."""

from torch_migrate.transforms.ruleset.edits import Helper

INSTANCE_BASE = Helper(
    "_InstanceFunction",
    '''
class $name:
    """A base for autograd functions whose instances are called, and keep state for their backward pass."""

    class _Static(${torch.autograd.Function}):
        @staticmethod
        def forward(ctx, function, *inputs):
            ctx.function, ctx.shapes = function, [getattr(x, "shape", None) for x in inputs]
            return function._run(ctx, function.forward, inputs)

        @staticmethod
        def backward(ctx, *grad_outputs):
            grads = ctx.function._run(ctx, ctx.function.backward, grad_outputs)
            pairs = zip(grads if isinstance(grads, tuple) else [grads], ctx.shapes)
            # A gradient did not need the shape of its input.
            return None, *(g.reshape(s) if g is not None and g.numel() == s.numel() else g for g, s in pairs)

    def __call__(self, *inputs):
        return self._Static.apply(self, *inputs)

    def _run(self, ctx, method, arguments):
        self._ctx, self.needs_input_grad = ctx, ctx.needs_input_grad[1:]
        try:
            return method(*arguments)
        finally:
            del self._ctx

    def __getattr__(self, name):
        """save_for_backward, saved_tensors, mark_dirty and the like."""
        return getattr(self.__dict__.get("_ctx"), name)
''',
)
