"""The codes at one module of a PyTorch model. Only this file needs torch."""

import contextlib
import difflib
from collections.abc import Callable, Iterator
from typing import Any

import scipy.sparse
import torch

from .files import Array


class Reached(Exception):
    """Ends a forward pass at the module, with the value there, so that the rest of the model is not computed."""


class TappedModel:
    def __init__(self, model: torch.nn.Module, module: str, side: str, encoder: Callable[[Any], Any]) -> None:
        modules = dict(model.named_modules(remove_duplicate=False))
        if module not in modules:
            nearest = ", ".join(difflib.get_close_matches(module, modules, cutoff=0))
            raise ValueError(f"the model has no module {module!r}. The nearest names are {nearest}")
        if side not in ("input", "output"):
            raise ValueError(f"side is {side!r}, but must be 'input' or 'output'")
        self.model, self.module, self.side, self.encoder = model, modules[module], side, encoder
        self.place = f"the {side} of {module!r}"
        self.device = next((weight.device for weight in model.parameters()), torch.device("cpu"))
        self.d_sae: int | None = None

    def codes(self, rows: Array, kept: slice) -> scipy.sparse.csr_matrix:
        """Of the `kept` positions of each row of token ids, row after row."""
        ids = torch.as_tensor(rows, device=self.device)
        with torch.no_grad(), self._evaluating():
            if self.d_sae is None:
                self._require_one_call(ids[:1])
            vectors = self._by_token(self._value_at_module(ids), *ids.shape)[:, kept].flatten(0, 1)
            codes = self.encoder(vectors)
        if not isinstance(codes, torch.Tensor) or codes.shape != (len(vectors), self.d_sae or codes.size(-1)):
            found = list(codes.shape) if isinstance(codes, torch.Tensor) else f"a {type(codes).__name__}"
            wanted = f"[{len(vectors)}, {self.d_sae or 'features'}]"
            raise ValueError(f"the encoder gave {found} for {list(vectors.shape)}, but must give a tensor {wanted}")
        self.d_sae = codes.shape[1]
        entries = codes.detach().to_sparse_coo().coalesce().cpu()
        return scipy.sparse.csr_matrix((entries.values().float().numpy(), entries.indices().numpy()), shape=codes.shape)

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Without dropout. Each module gets its own mode back."""
        modes = [(module, module.training) for module in self.model.modules()]
        self.model.eval()
        try:
            yield
        finally:
            for module, mode in modes:
                module.training = mode

    def _require_one_call(self, ids: torch.Tensor) -> None:
        calls: list[None] = []
        with self.module.register_forward_hook(lambda *_: calls.append(None)):
            self.model(ids)
        if len(calls) != 1:
            raise ValueError(f"a pass of the model makes {self.place} {len(calls)} times. Name a module that runs once")

    def _value_at_module(self, ids: torch.Tensor) -> Any:
        def stop(_module: torch.nn.Module, positional: tuple[Any, ...], named: dict[str, Any], *output: Any) -> None:
            raise Reached(output or (*positional, *named.values()))

        is_input = self.side == "input"
        register = self.module.register_forward_pre_hook if is_input else self.module.register_forward_hook
        try:
            with register(stop, with_kwargs=True):
                self.model(ids)
        except Reached as reached:
            return reached.args[0]
        raise ValueError(f"the model does not make {self.place} for every text")

    def _by_token(self, value: Any, rows: int, length: int) -> torch.Tensor:
        """[rows, length, width], from the first of several values."""
        while isinstance(value, tuple | list | dict) and value:
            value = next(iter(value.values() if isinstance(value, dict) else value))
        if not isinstance(value, torch.Tensor):
            raise ValueError(f"{self.place} is a {type(value).__name__}, not a tensor")
        leading = tuple(value.shape[:-1][:2])
        if leading in ((rows, length), (rows * length,)):
            return value.reshape(rows, length, -1)
        if leading == (length, rows):
            return value.transpose(0, 1).flatten(2)
        raise ValueError(
            f"{self.place} has the shape {list(value.shape)} for {rows} rows of {length} tokens, "
            "and so no vector for each token. Name another module"
        )
