import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.api import CLUSTERS
from ansible_collections.berth.infra.plugins.module_utils._argocd.backends.rest import url_of
from ansible_collections.berth.infra.plugins.module_utils._argocd.backends.secret import secret_name
from ansible_collections.berth.infra.plugins.module_utils._argocd.entry import Entry, change, config_for
from ansible_collections.berth.infra.plugins.module_utils._argocd.note import Note
from ansible_collections.berth.infra.plugins.module_utils._argocd.plan import matching
from ansible_collections.berth.infra.plugins.module_utils._argocd.target import tokens
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError, InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.http.endpoint import Endpoint
from tests.support.argocd import context_for

SERVER = "https://acme.example.test:6443"


def spec_of(**item):
    return CLUSTERS.read(context_for(), {"name": "acme", "cluster_kubeconfig": "unread"} | item)[1]


def entry_for(server=SERVER, old=None, **item):
    return matching.wanted(spec_of(**item), server, old, Note("holder", "kube-system"), {})


@pytest.mark.parametrize(
    ("server", "name"),
    [
        ("https://kubernetes.default.svc", "cluster-kubernetes.default.svc-3396314289"),
        ("https://10.0.0.10:6443", "cluster-10.0.0.10-1597192867"),
        ("https://API.Example.com:6443/k8s/c1", "cluster-api.example.com-578754570"),
        ("https://[fd00::1]:6443", "cluster-fd00--1-1803540860"),
        ("http://foo", "cluster-foo-752281925"),
    ],
)
def test_a_secret_is_named_as_argocd_would_name_it(server, name):
    assert secret_name(server) == name


@pytest.mark.parametrize(
    ("item", "field"),
    [
        ({"cluster_kubeconfig": None}, "kubeconfig_secret or cluster_kubeconfig"),
        ({"cluster_kubeconfig": 7}, "cluster_kubeconfig"),
        ({"kubeconfig_secret": {"name": "a", "namespace": "b"}}, "exclude each other"),
        ({"cluster_kubeconfig": None, "kubeconfig_secret": {"name": "a"}}, "kubeconfig_secret.namespace"),
        ({"name": "two\nlines"}, "name"),
        ({"namespaces": ["*"]}, "namespaces"),
        ({"system_namespace": "Kube"}, "system_namespace"),
        ({"cluster_resources": True}, "cluster_resources"),
        ({"shard": -1}, "shard"),
        ({"token_lifetime": 60}, "token_lifetime"),
        ({"labels": {"argocd.argoproj.io/secret-type": "repository"}}, "reserved"),
    ],
)
def test_bad_input_names_the_field(item, field):
    with pytest.raises(InvalidInput, match=field):
        spec_of(**item)


def test_survey_answers_mean_the_same_as_clean_values():
    assert spec_of(namespaces="b, a,b", shard="0", project="", force="yes") == spec_of(
        namespaces=["a", "b"], shard=0, force=True
    )


@pytest.mark.parametrize(
    "given", ["argocd.example.test", "https://argocd.example.test/", " argocd.example.test/api/v1"]
)
def test_argocds_address_is_read_as_people_write_it(given):
    assert url_of({"argocd_url": given}) == "https://argocd.example.test"


@pytest.mark.parametrize("other", [f"{SERVER}/k8s/c1", f"{SERVER}?c=1", SERVER.replace("acme", "ACME")])
def test_servers_that_differ_at_all_are_different_clusters(other):
    assert matching.match(spec_of(), SERVER, [Entry("other", other)]).entry is None


def test_another_tenants_or_installations_entry_is_not_ours():
    for theirs in (entry_for(part_of="globex"), entry_for(name="other")):
        with pytest.raises(BerthError, match="belongs to"):
            matching.match(spec_of(part_of="acme"), SERVER, [theirs])


def test_the_entry_at_the_wanted_server_is_kept_and_a_half_finished_move_is_tidied():
    old, new = entry_for("https://old.example.test"), entry_for()
    assert matching.match(spec_of(), SERVER, [old, new]) == (new, [old], False)


def test_a_task_that_names_no_tenant_keeps_the_tenants_mark():
    assert entry_for(old=entry_for(part_of="acme")).owner.tenant == "acme"


def test_only_the_route_is_taken_from_a_kubeconfig_and_no_diff_shows_it():
    admin = Endpoint(SERVER, None, True, "api", True, "http://u:hunter2@proxy", cert="c", key="k", token="admin")
    config = config_for(admin, "manager")
    assert config == {
        "bearerToken": "manager",
        "tlsClientConfig": {"insecure": True, "serverName": "api"},
        "proxyUrl": "http://u:hunter2@proxy",
        "disableCompression": True,
    }
    shown = str(change(None, Entry("acme", SERVER, config=config)))
    assert SERVER in shown and "hunter2" not in shown and "manager" not in shown


def test_the_stored_note_keeps_its_format_and_survives_unknown_keys():
    text = '{"generation":2,"holder":"ab12","kubeconfig_secret":["ns","name","key"],"system_namespace":"kube-system"}'
    note = Note.load(text.replace("{", '{"later":true,'))
    assert note.dump() == text and not note.source.trusted


@pytest.mark.parametrize(
    "text", [None, "", "[]", "7", '{"holder":1}', '{"holder":"a","system_namespace":"b","managed":[1]}']
)
def test_a_damaged_note_counts_as_none(text):
    assert Note.load(text) is None


@pytest.mark.parametrize("token", [None, "static", "a.b.c", "a.W10.c", "a.eyJleHAiOiJ4In0.c"])
def test_a_token_that_is_no_service_accounts_has_no_secret_and_no_expiry(token):
    assert (tokens.secret_of(token), tokens.expiry_of(token)) == (None, None)
