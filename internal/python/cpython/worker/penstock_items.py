"""Items, which behave as those of the embedded engine do."""

from __future__ import annotations

import collections
import decimal
import json
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from functools import partial
from typing import Any

from penstock_wire import has_text

ABSENT: Any = object()
METHODS = {"get", "clear", "update", "copy", "keys", "values", "items"}


class Names(dict[str, str]):
    """Maps each spelling of an attribute to its name. With an owner, no more can be added."""

    def __init__(self, names: list[str], owner: str = "", known: list[str] | None = None) -> None:
        super().__init__(zip(names, names))
        self.order = list(names)
        self.owner = owner
        self.known = known or names

    def find(self, spelling: str) -> str | None:
        if spelling not in self:
            if not isinstance(spelling, str):
                raise TypeError(f"must be str, not {type(spelling).__name__}")
            for name in self.order:
                if name.lower() == spelling.lower():
                    self[spelling] = name
                    break
        return self.get(spelling)

    def add(self, name: str) -> str:
        self[name] = name
        self.order.append(name)
        return name

    def complaint(self, spelling: str) -> str:
        return f'{self.owner} has no column "{spelling}"{hint(spelling, self.known)}'


def hint(spelling: str, known: list[str]) -> str:
    import difflib  # slow to load, and rarely needed

    near = difflib.get_close_matches(spelling, known, 1)
    if near:
        return f'; did you mean "{near[0]}"?'
    return f"; want one of {', '.join(known)}" if 0 < len(known) <= 30 else ""


def cut_position(spelling: str) -> tuple[str, int | None]:
    """Split "tags#2", or "tags#", which has position 0."""
    base, mark, digits = spelling.partition("#")
    return (base, int("0" + digits)) if mark and ("0" + digits).isdecimal() else (spelling, None)


def values_of(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None else [value]


def as_text(value: Any) -> str:
    if not has_text(value):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return format(value, "f") if isinstance(value, decimal.Decimal) else str(value)


class Item:
    """What every item can do. Its own members have names that no column is likely to."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    _penstock_names: Names

    def _penstock_values(self) -> dict[str, Any]:
        return self.__dict__  # where Python finds attributes fastest

    def _penstock_read(self, spelling: str, missing: type[Exception]) -> Any:
        names = self._penstock_names
        name = names.find(spelling)
        if name is not None:
            return self._penstock_values().get(name)
        if spelling.endswith("*"):
            prefix = spelling[:-1].lower()
            return {key[len(prefix) :]: value for key, value in Item.items(self) if key.lower().startswith(prefix)}
        base, position = cut_position(spelling)
        if position is not None:
            values = values_of(self._penstock_read(base, missing))
            return values if position == 0 else next(iter(values[position - 1 :]), None)
        if names.owner:
            raise missing(names.complaint(spelling))
        return None

    def _penstock_write(self, spelling: str, value: Any, missing: type[Exception]) -> None:
        raise TypeError("this item is read-only")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._penstock_read(name, AttributeError)

    def __getitem__(self, name: Any) -> Any:
        return self._penstock_read(name, KeyError)

    def __setattr__(self, name: str, value: Any) -> None:
        self._penstock_write(name, value, AttributeError)

    def __setitem__(self, name: str, value: Any) -> None:
        self._penstock_write(name, value, KeyError)

    def __delattr__(self, name: str) -> None:
        self._penstock_write(name, ABSENT, AttributeError)

    def __delitem__(self, name: str) -> None:
        self._penstock_write(name, ABSENT, KeyError)

    def __contains__(self, name: Any) -> bool:
        return self._penstock_names.find(name) in self._penstock_values()

    def __iter__(self) -> Iterator[Any]:
        return iter(Item.copy(self))

    def __len__(self) -> int:
        return len(self._penstock_values())

    def __repr__(self) -> str:
        return json.dumps(Item.copy(self), ensure_ascii=False, separators=(",", ":"), default=as_text)

    def get(self, attr: str, default: Any = ABSENT) -> Any:
        return self[attr] if default is ABSENT or attr in self else default

    def copy(self) -> dict[str, Any]:
        values = self._penstock_values()
        return {name: values[name] for name in self._penstock_names.order if name in values}

    def keys(self) -> KeysView[str]:
        return Item.copy(self).keys()

    def values(self) -> ValuesView[Any]:
        return Item.copy(self).values()

    def items(self) -> ItemsView[str, Any]:
        return Item.copy(self).items()

    def update(self, source: Any = (), /, **attributes: Any) -> None:
        for name, value in dict(Item.copy(source) if isinstance(source, Item) else source, **attributes).items():
            self[name] = value

    def clear(self) -> None:
        for name in self:
            del self[name]


class WritableItem(Item):
    def _penstock_write(self, spelling: str, value: Any, missing: type[Exception]) -> None:
        names = self._penstock_names
        name = names.find(spelling)
        if name is None:
            base, position = cut_position(spelling)
            if position is not None and value is not ABSENT:
                values = values_of(self._penstock_read(base, missing))
                position = position or len(values) + 1
                values += [None] * (position - len(values))
                values[position - 1] = value
                self._penstock_write(base, values, missing)
                return
            if names.owner:
                raise missing(names.complaint(spelling))
            name = names.add(spelling)
        if value is ABSENT:
            self.__dict__.pop(name, None)
        else:
            self.__dict__[name] = value


class FreeItem(WritableItem):
    """An item that may have any attributes."""

    __slots__ = ("_penstock_names",)

    def __init__(self) -> None:
        object.__setattr__(self, "_penstock_names", Names([]))


def column_or_attribute(owner: Any, name: str) -> Any:
    return owner[name] if isinstance(owner, Item) and owner._penstock_names.find(name) else getattr(owner, name)


def method_or_attribute(owner: Any, name: str) -> Any:
    return partial(getattr(type(owner), name), owner) if isinstance(owner, Item) else getattr(owner, name)


def output_type(names: Names, checked: bool) -> type[Any]:
    """Return the class of an output item with fixed names. Unless checked, it trusts a name after a dot to be exact."""

    def setter(missing: type[Exception]) -> Any:
        def set_attribute(self: WritableItem, spelling: str, value: Any) -> None:
            if spelling in names:
                self.__dict__[names[spelling]] = value
            else:
                self._penstock_write(spelling, value, missing)

        return set_attribute

    members = {"_penstock_names": names, "__setattr__": setter(AttributeError), "__setitem__": setter(KeyError)}
    if not checked:  # Python skips the call only if both are its own
        members.update(__setattr__=object.__setattr__, __delattr__=object.__delattr__)
    return type("SyncScriptItem", (WritableItem,), members)


def input_type(names: Names) -> type[Any]:
    """Return the class of a read-only item that is made from its values."""

    def fill(self: Item, values: Iterable[Any]) -> None:
        self.__dict__.update(zip(names.order, values))

    return type("SyncScriptItem", (Item,), {"_penstock_names": names, "__init__": fill})


def fast_input_type(names: Names) -> type[Any]:
    """Is input_type as a tuple. That is far quicker to make, but only fit for reading columns."""
    slots = [f"slot{i}" for i in range(len(names.order))]
    accessors = collections.namedtuple("accessors", slots)  # type: ignore[misc]
    positions = {name: i for i, name in enumerate(names.order)}

    def read(self: Any, spelling: str, missing: type[Exception] = KeyError) -> Any:
        name = names.get(spelling) or names.find(spelling)
        if name is None:
            raise missing(names.complaint(spelling))
        return tuple.__getitem__(self, positions[name])

    def get(self: Any, attr: str, default: Any = ABSENT) -> Any:
        return default if default is not ABSENT and names.find(attr) is None else read(self, attr)

    members = {
        **{name: property(partial(read, spelling=name, missing=AttributeError)) for name in ("count", "index")},
        **{name: getattr(accessors, slot) for name, slot in zip(names.order, slots) if not name.startswith("__")},
        "__slots__": (),
        "_penstock_read": read,
        "__getitem__": read,
        "get": get,
    }
    return type("SyncScriptItem", (Item, tuple), members)


def constant_item(attributes: list[tuple[str, Any]], owner: str) -> Item:
    """Return a read-only item. Without an owner, what it lacks reads as None."""
    free = FreeItem()
    Item.update(free, attributes)
    values = Item.copy(free)
    item: Item = input_type(Names(list(values), owner))(values.values())
    return item
