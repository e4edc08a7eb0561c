"""What the applications that take `-i NAME=VALUE` share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from hushgate._cli import flags
from hushgate._cli.launch import launch
from hushgate._cli.run import read_values
from hushgate._errors import InputError
from hushgate._task import Program

if TYPE_CHECKING:
    from hushgate._session import Session

#: The names of each party's inputs. The last entry holds for all further parties.
Roles: TypeAlias = Sequence[Sequence[str]]
#: Reads each input's VALUE. It must pickle.
Reader: TypeAlias = Callable[[Mapping[str, str]], Mapping[str, object]]
#: For messages: what makes a command party 0, or party 1.
SIDES = (", which listens,", ", which connects,")


def launch_application(
    name: str,
    roles: Roles,
    given: Mapping[str, Any],
    choices: Mapping[str, Any],
    read: Reader = read_values,
) -> None:
    """Runs `hushgate.apps.NAME` with the public `choices`."""
    if given["local"]:
        # Before any process starts.
        owners = flags.split_inputs(given["inputs"], is_local=True)
        for party in range(flags.count_parties(owners, given["count"])):
            _check_role(roles, party, [*owners.get(party, {}), *owners.get(flags.PUBLIC, {})], True)
    launch(partial(_prepare, name, roles, choices, read, invited_party(given)), given)


def invited_party(given: Mapping[str, Any]) -> int | None:
    """Which party this is, if two meet by an invite."""
    return 0 if given["listen"] is not None else 1 if given["connect"] is not None else None


def read_names(path: str, column: str) -> list[str]:
    """The filled cells of a table's column. They stay text, even `007`."""
    from hushgate._values.tables import read_table

    table = read_table(path, [column])
    index = table.find(column)
    if table.may_have_header:
        raise InputError(f"{table.place(0, index)} may be a header; pick the column by its name")
    return [row[index] for row in table.rows if row[index]]


def _prepare(
    name: str,
    roles: Roles,
    choices: Mapping[str, Any],
    read: Reader,
    party: int | None,
    private: dict[str, str],
    public: dict[str, str],
) -> Program:
    from hushgate import apps

    texts = private | public
    if party is not None:
        _check_role(roles, party, list(texts), False, SIDES[party])
    # In a group, which party this is shows only at the meeting.
    if not any(texts.keys() == set(role) for role in roles):
        forms = dict.fromkeys(_form(role, "") for role in roles)
        raise InputError(f"for {name}, a party gives {', or '.join(forms)}")
    return partial(_run, partial(getattr(apps, name), **choices), roles, read(texts))


def _run(
    application: Callable[..., Any],
    roles: Roles,
    values: Mapping[str, object],
    s: "Session",
) -> Any:
    _check_role(roles, s.party, list(values), False)
    return application(s, **values)


def _check_role(roles: Roles, party: int, names: list[str], is_local: bool, side: str = "") -> None:
    role = roles[min(party, len(roles) - 1)]
    if set(names) != set(role):
        form = _form(role, f"{party}:" if is_local else "")
        raise InputError(
            f"party {party}{side} must give {form}, but gives {', '.join(names) or 'none'}"
        )


def _form(role: Sequence[str], owner: str) -> str:
    return " ".join(f"-i {owner}{name}=VALUE" for name in role) or "no input"
