"""What a registration decides. The usual task registers the cluster acme at SERVER, with cluster-wide rights.

Argo CD does not see an entry that is only reserved. To annotate an entry changes its metadata alone.
"""

import pytest

from tests.support.argocd_plans import (
    ACCOUNT,
    ALL_RIGHTS,
    BINDING,
    ELSEWHERE,
    MANAGER,
    ROLE,
    SERVER,
    TOKEN,
    application,
    argocd_rotates_the_token,
    at,
    check,
    check_with_each_write_struck,
    entry_edited,
    foreign_entry,
    foreign_manager,
    no_token_controller,
    target_rejects_tokens,
)
from tests.support.plan_tables import (
    ABSENT,
    ADOPT,
    CONTROLLED,
    FINALIZED,
    Row,
    deleted,
    edited,
    exists,
    later,
    ran,
    table,
)


def each(verb, *names):
    return [f"{verb} {name}" for name in names]


def role_in(namespace):
    return f"Role {namespace}/argocd-manager-role"


def binding_in(namespace):
    return f"RoleBinding {namespace}/argocd-manager-role-binding"


def token(generation):
    return f"Secret argocd-manager-HOLDER-{generation}"


def registered(secret=TOKEN):
    return ["reserve entry", *each("create", ACCOUNT, secret, ROLE, BINDING), "publish entry"]


def replaced(old, new):
    """The old token is revoked only once Argo CD has the new one, and the entry notes the unfinished work."""
    return ["annotate entry", f"create {new}", "update entry", f"delete {old}", "annotate entry"]


ACME = {"name": "acme", "server": SERVER}
FORCE = {"force": True}
NARROW = {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}
ALICE = {"kind": "User", "name": "alice"}
ADOPTED = each("update", ACCOUNT, TOKEN, ROLE, BINDING)
CLEANED = each("delete", BINDING, ROLE, TOKEN, ACCOUNT)
SECOND = {"name": "second", **at(ELSEWHERE)}  # The same target, registered once more at another address.
HOUR = {"token_lifetime": 3600}

ENTRY = {
    "a new cluster is published last": Row(writes=registered(), then={"entry": ACME}),
    "a cluster in order needs nothing": Row(given=[ran()]),
    "a trailing slash is the same server": Row(given=[ran()], task=at(f"{SERVER}/")),
    "an unrelated entry is no obstacle": Row(
        given=[foreign_entry(name="other", server=ELSEWHERE)], writes=registered()
    ),
    "an unmarked entry for the server is not ours": Row(
        given=[foreign_entry(name="other")], outcome="failed: NotOwned"
    ),
    "nor one with a trailing slash": Row(given=[foreign_entry(server=f"{SERVER}/")], outcome="failed: NotOwned"),
    "a namesake at another server": Row(given=[foreign_entry(server=ELSEWHERE)], outcome="failed: NameTaken"),
    "an edited setting is repaired": Row(
        given=[ran(project="a"), entry_edited(project="b")],
        task={"project": "a"},
        writes=["update entry"],
        then={"entry": ACME | {"project": "a"}},
    ),
    "what the task no longer sets goes": Row(
        given=[ran(project="a", shard=0, labels={"tier": "gold"})],
        writes=["update entry"],
        then={"entry": ACME, "labels": {}},
    ),
    "what others set stays": Row(
        given=[ran(), entry_edited({"metadata": {"labels": {"team": "a"}}}, project="theirs", shard="2")]
    ),
}


@table(ENTRY)
def test_which_entry_is_ours(row):
    check(row)


ADOPTION = {
    "the Secret and the token are kept": Row(
        given=[foreign_manager, foreign_entry(project="theirs")],
        task=ADOPT,
        writes=[*ADOPTED, "annotate entry"],
        then={"secret": "by-hand", "token from": TOKEN, "entry": ACME | {"project": "theirs"}},
    ),
    "adopt is needed once": Row(given=[foreign_manager, foreign_entry(), ran(**ADOPT)]),
    "an admin's certificate gives way to the token": Row(
        given=[foreign_manager, foreign_entry(config={"tlsClientConfig": {"certData": "AA==", "keyData": "AA=="}})],
        task=ADOPT,
        writes=[*ADOPTED, "update entry"],
        warns=["config.tlsClientConfig"],
        then={"has client certificate": False, "token from": TOKEN},
    ),
    "a narrowed role is reset": Row(
        given=[foreign_manager, edited(ROLE, NARROW), foreign_entry()],
        task=ADOPT,
        writes=[*ADOPTED, "annotate entry"],
        warns=["replaces its own rules"],
        then={f"{ROLE}: rules": ALL_RIGHTS},
    ),
    "a second entry for the server is deleted": Row(
        given=[ran(), foreign_entry(name="twin")], task=ADOPT, writes=["delete entry twin"], warns=["second entry"]
    ),
    "another tenant's entry is taken over": Row(
        given=[ran(part_of="globex")],
        task=ADOPT | {"part_of": "acme"},
        writes=["annotate entry"],
        warns=["taken over from"],
    ),
    "never an entry with a controller": Row(given=[foreign_entry(CONTROLLED)], task=ADOPT, outcome="failed: NotOwned"),
    "never by leaving out its namespaces": Row(
        given=[foreign_entry(namespaces="a")], task=ADOPT, outcome="failed: ScopeDiffers"
    ),
    "never by leaving out its cluster resources": Row(
        given=[foreign_entry(namespaces="a", clusterResources="true")],
        task=ADOPT | {"namespaces": ["a"]},
        outcome="failed: ScopeDiffers",
    ),
}


@table(ADOPTION)
def test_adoption(row):
    check(row)


MOVED = ["annotate entry", "update entry"]
MOVES = {
    "a new address keeps the entry and the token": Row(
        given=[ran()],
        task=at(ELSEWHERE),
        writes=MOVED,
        then={"entry": ACME | {"server": ELSEWHERE}, "token from": TOKEN},
    ),
    "an Application by server stops a move": Row(
        given=[ran(), application(server=SERVER)], task=at(ELSEWHERE), outcome="failed: InUse"
    ),
    "so does an ApplicationSet's": Row(
        given=[ran(), application(name="acme", of_a_set=True)], task=at(ELSEWHERE), outcome="failed: InUse"
    ),
    "force moves it all the same": Row(
        given=[ran(), application(server=SERVER)], task=at(ELSEWHERE) | FORCE, writes=MOVED
    ),
    "a move onto someone else's server": Row(
        given=[ran(), foreign_entry(name="other", server=ELSEWHERE)], task=at(ELSEWHERE), outcome="failed: NotOwned"
    ),
    "adopt moves a namesake to this server": Row(
        given=[foreign_manager, foreign_entry(server=ELSEWHERE)],
        task=ADOPT,
        writes=[*ADOPTED, "update entry"],
        warns=["its server"],
        then={"entry": ACME},
    ),
    "a rename needs adopt": Row(given=[ran(name="old")], outcome="failed: NotOwned"),
    "and leaves the target alone": Row(
        given=[ran(name="old")],
        task=ADOPT,
        writes=["update entry"],
        warns=["taken over from", "its name"],
        then={"entry": ACME},
    ),
    "an Application by name stops a rename": Row(
        given=[ran(name="old"), application(name="old")], task=ADOPT, outcome="failed: InUse"
    ),
    "one by server does not": Row(
        given=[ran(), entry_edited(name="edited"), application(server=SERVER)],
        writes=["update entry"],
        then={"entry": ACME},
    ),
    "a rename never doubles a name": Row(
        given=[ran(name="old"), foreign_entry(server=ELSEWHERE)], task=ADOPT, outcome="failed: NameTaken"
    ),
}


@table(MOVES)
def test_moves_and_renames(row):
    check(row)


RIGHTS = {
    "namespaces get Roles in place of the ClusterRole": Row(
        task={"namespaces": ["a"]},
        writes=["reserve entry", *each("create", ACCOUNT, TOKEN, role_in("a"), binding_in("a")), "publish entry"],
        then={f"{role_in('a')}: rules": ALL_RIGHTS[:1], f"{binding_in('a')}: subjects": [MANAGER]},
    ),
    "narrowing grants first and withdraws last": Row(
        given=[ran()],
        task={"namespaces": ["a"]},
        writes=[
            "annotate entry",
            f"update {ACCOUNT}",
            *each("create", role_in("a"), binding_in("a")),
            "update entry",
            *each("delete", BINDING, ROLE),
            f"update {ACCOUNT}",
            "annotate entry",
        ],
    ),
    "an edited role is reset": Row(
        given=[ran(), edited(ROLE, NARROW)], writes=[f"update {ROLE}"], then={f"{ROLE}: rules": ALL_RIGHTS}
    ),
    "a deleted role is made again": Row(given=[ran(), deleted(ROLE)], writes=[f"create {ROLE}"]),
    "someone else's account gets a token of Berth's own": Row(
        given=[foreign_manager], writes=["reserve entry", f"update {ACCOUNT}", f"create {token(1)}", "publish entry"]
    ),
    "and its narrowed role is kept": Row(
        given=[foreign_manager, edited(ROLE, NARROW), ran()], warns=["rules of its own"]
    ),
    "a binding's other subjects stay": Row(
        given=[foreign_manager, edited(BINDING, {"subjects": [ALICE]}), ran()],
        then={f"{BINDING}: subjects": [ALICE, MANAGER]},
    ),
    "a binding of another role is refused": Row(
        given=[exists(BINDING, {"roleRef": {"name": "view"}})],
        writes=["reserve entry", *each("create", ACCOUNT, TOKEN)],
        outcome="failed: NotOwned",
    ),
    "a shared account's rights add up": Row(
        given=[ran(**SECOND)],
        task={"namespaces": ["a"]},
        writes=[
            "reserve entry",
            f"update {ACCOUNT}",
            *each("create", token(1), role_in("a"), binding_in("a")),
            "publish entry",
        ],
        warns=["also used by others"],
    ),
}


@table(RIGHTS)
def test_the_managers_rights(row):
    check(row)


TOKENS = {
    "a long-lived token is never due": Row(given=[ran(), later(days=9999)], then={"token_expires_at": None}),
    "without a token controller it is requested for a year": Row(
        given=[no_token_controller], writes=registered(), then={"token_expires_at": "2031-01-01T00:00:00Z"}
    ),
    "token_lifetime requests one for that long": Row(
        task=HOUR, writes=registered(token(1)), then={"token_expires_at": "2030-01-01T01:00:00Z"}
    ),
    "kept in the first half of its life": Row(given=[ran(**HOUR), later(minutes=29)], task=HOUR),
    "renewed in the second half": Row(
        given=[ran(**HOUR), later(minutes=31)],
        task=HOUR,
        writes=["annotate entry", "update entry"],
        then={"token_expires_at": "2030-01-01T01:31:00Z", "token from": token(1)},
    ),
    "renewed for another lifetime": Row(
        given=[ran(**HOUR), later(minutes=1)],
        task={"token_lifetime": 600},
        writes=["annotate entry", "update entry"],
        then={"token_expires_at": "2030-01-01T00:11:00Z"},
    ),
    "a lifetime ends the long-lived token": Row(given=[ran()], task=HOUR, writes=replaced(TOKEN, token(2))),
    "rotate_token revokes the old one last": Row(
        given=[ran()], task={"rotate_token": True}, writes=replaced(TOKEN, token(2)), then={"token from": token(2)}
    ),
    "a revoked token is issued anew": Row(
        given=[ran(), deleted(TOKEN)], writes=["annotate entry", f"create {TOKEN}", "update entry"]
    ),
    "Argo CD's own rotation is kept": Row(
        given=[ran(), argocd_rotates_the_token], then={"token from": "Secret argocd-manager-long-lived-x7k2p"}
    ),
    "a rejected token never reaches Argo CD": Row(
        given=[ran(), target_rejects_tokens],
        task={"rotate_token": True},
        writes=["annotate entry", *each("create", token(2), token(3)), f"delete {token(3)}"],
        outcome="failed: TokenRejected",
        then={"token from": TOKEN},
    ),
}


@table(TOKENS)
def test_tokens(row):
    check(row)


REMOVAL = {
    "nothing is there": Row(task=ABSENT, outcome="absent"),
    "Argo CD's namespace is missing": Row(
        given=[deleted("Namespace argocd")], task=ABSENT, outcome="absent", warns=["no Argo CD was searched"]
    ),
    "the target is cleaned before the entry goes": Row(
        given=[ran()], task=ABSENT, writes=[*CLEANED, "delete entry acme"], outcome="absent"
    ),
    "Roles go too": Row(
        given=[ran(namespaces=["a"])],
        task=ABSENT,
        writes=[*each("delete", binding_in("a"), role_in("a"), TOKEN, ACCOUNT), "delete entry acme"],
        outcome="absent",
    ),
    "with Argo CD's own token the role is left to garbage collection": Row(
        given=[ran()],
        task=ABSENT | {"cluster_kubeconfig": None},
        writes=[*each("delete", ACCOUNT, TOKEN), f"update {ROLE}", f"delete {BINDING}", "delete entry acme"],
        outcome="absent",
    ),
    "an adopted account goes": Row(
        given=[foreign_manager, foreign_entry(), ran(**ADOPT)],
        task=ABSENT,
        writes=[*CLEANED, "delete entry acme"],
        outcome="absent",
    ),
    "someone else's account stays": Row(
        given=[foreign_manager, ran()],
        task=ABSENT,
        writes=[f"delete {token(1)}", f"update {ACCOUNT}", "delete entry acme"],
        outcome="absent",
    ),
    "a shared account stays": Row(
        given=[ran(), ran(**SECOND)],
        task=ABSENT,
        writes=[f"delete {TOKEN}", f"update {ACCOUNT}", "delete entry acme"],
        outcome="absent",
    ),
    "a binding with other subjects stays": Row(
        given=[ran(), edited(BINDING, {"subjects": [MANAGER, ALICE]})],
        task=ABSENT,
        writes=[f"update {BINDING}", *each("delete", TOKEN, ACCOUNT), "delete entry acme"],
        outcome="absent",
        then={f"{BINDING}: subjects": [ALICE]},
    ),
    "someone else's entry stays": Row(
        given=[foreign_manager, foreign_entry()], task=ABSENT, outcome="absent", warns=["so it stays"]
    ),
    "adopt removes it": Row(
        given=[foreign_manager, foreign_entry()],
        task=ABSENT | ADOPT,
        writes=[*CLEANED, "delete entry acme"],
        outcome="absent",
        warns=["because of adopt"],
    ),
    "but never uses its token": Row(
        given=[foreign_manager, foreign_entry()],
        task=ABSENT | ADOPT | {"cluster_kubeconfig": None},
        writes=["delete entry acme"],
        outcome="absent",
        warns=["because of adopt", "may remain"],
    ),
    "adopt spares a namesake at another server": Row(
        given=[foreign_entry(server=ELSEWHERE)], task=ABSENT | ADOPT, outcome="absent", warns=["so it stays"]
    ),
    "adopt spares an entry with a controller": Row(
        given=[foreign_entry(CONTROLLED)], task=ABSENT | ADOPT, outcome="failed: NotOwned"
    ),
    "a name that two clusters have says too little": Row(
        given=[foreign_entry(), foreign_entry(server=ELSEWHERE, secret="twin")],
        task=ABSENT | ADOPT | {"cluster_kubeconfig": None},
        outcome="failed: NameTaken",
    ),
    "an Application stops it": Row(given=[ran(), application(name="acme")], task=ABSENT, outcome="failed: InUse"),
    "unless it is forced": Row(
        given=[ran(), application(name="acme")],
        task=ABSENT | FORCE,
        writes=[*CLEANED, "delete entry acme"],
        outcome="absent",
    ),
    "an ApplicationSet's only gives a warning": Row(
        given=[ran(), application(name="acme", of_a_set=True)],
        task=ABSENT,
        writes=[*CLEANED, "delete entry acme"],
        outcome="absent",
        warns=["ApplicationSet"],
    ),
    "a finalizer makes it wait": Row(
        given=[ran(), entry_edited(FINALIZED)],
        task=ABSENT,
        writes=[*CLEANED, "delete entry acme"],
        outcome="waiting: Terminating",
    ),
}


@table(REMOVAL)
def test_removal(row):
    check(row)


def left_as_itself(namespace):
    return [f"update {role_in(namespace)}", f"delete {binding_in(namespace)}"]


STARTING_OVER = {
    "a new cluster": ENTRY["a new cluster is published last"],
    "an adoption": ADOPTION["a narrowed role is reset"],
    "a rotation": TOKENS["rotate_token revokes the old one last"],
    "fewer rights": RIGHTS["narrowing grants first and withdraws last"],
    "a removal": REMOVAL["the target is cleaned before the entry goes"],
    "a removal from a shared account": REMOVAL["a shared account stays"],
    "a removal at another address": Row(
        given=[ran()], task=ABSENT | at(ELSEWHERE), writes=[*CLEANED, "delete entry acme"], outcome="absent"
    ),
    "a removal with Argo CD's own token": Row(
        given=[ran(namespaces=["a", "b"])],
        task=ABSENT | {"cluster_kubeconfig": None},
        writes=[*each("delete", ACCOUNT, TOKEN), *left_as_itself("a"), *left_as_itself("b"), "delete entry acme"],
        outcome="absent",
    ),
}


@pytest.mark.parametrize("is_made", [False, True], ids=["conflict", "lost-reply"])
@table(STARTING_OVER)
def test_a_setback_in_the_target_adds_no_write_and_drops_none(row, is_made):
    check_with_each_write_struck(row, is_made=is_made)
