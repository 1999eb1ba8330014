"""What a model costs and how much it can hold: the one home of genai-prices."""

from contextlib import suppress
from functools import cached_property

from genai_prices import Usage as PricedUsage
from genai_prices import calc_price

from pipeline.core.errors import PlanlockError
from pipeline.core.settings import ModelSettings, Settings
from pipeline.models.conversation import Usage
from pipeline.models.roles import Role
from pipeline.policy.schema import Vendor

_UNKNOWN_CONTEXT = 128_000


class ModelFacts:
    def __init__(self, role: Role, vendor: Vendor, settings: Settings) -> None:
        self.settings = settings.models.get(str(role)) or settings.models.get(role.model) or ModelSettings()
        self._model = role.model
        if self.cost(Usage()) is None and not vendor.is_local:
            raise PlanlockError(
                f"the price of {role.model} is unknown, so the budget could not hold; set input_usd and output_usd "
                f'(per million tokens) under [models."{role.model}"] in the settings'
            )

    def cost(self, usage: Usage) -> float | None:
        if self.settings.input_usd is not None and self.settings.output_usd is not None:
            return (usage.input * self.settings.input_usd + usage.output * self.settings.output_usd) / 1e6
        tokens = PricedUsage(
            input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
        )
        with suppress(LookupError):
            return float(calc_price(tokens, self._model).total_price)
        return None

    @cached_property
    def context_tokens(self) -> int:
        with suppress(LookupError):
            known = calc_price(PricedUsage(input_tokens=1), self._model).model.context_window
            return self.settings.context_tokens or known or _UNKNOWN_CONTEXT
        return self.settings.context_tokens or _UNKNOWN_CONTEXT

    @property
    def output_tokens(self) -> int:
        return min(self.settings.output_tokens, self.context_tokens // 4)
