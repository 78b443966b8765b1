"""Decide who the tenants are, and whose each find is. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from .._core.engine.finds import Find, KnownTenant, Use
from .._core.errors import InvalidInput
from .._core.kube import names
from .._tenants.inventory.clusters import TenantCluster
from .._tenants.sections import SECTIONS
from .site import Site

_ANSIBLES_OWN = ("localhost", "all", "ungrouped", "tenants")
_IN_CLUSTER = {section.key for section in SECTIONS if section.in_cluster}
_UNTIED = "Only NetBox has this tenant, and does not say its cluster. If it lives in another, remove it from this file."
_SERVED_OTHERWISE = "Berth serves it for a task or a custom resource, and not for a tenant."


@dataclass
class Member:
    """A tenant, and what has been found of it."""

    name: str
    namespace: str
    is_berths: bool = False
    protected: bool = False
    named_after: str | None = None
    renaming: str | None = None
    cluster: TenantCluster | None = None
    finds: list[Find] = field(default_factory=list)

    @property
    def stem(self) -> str:
        """What the role names its namespace and its objects after."""
        return self.named_after or self.name

    @property
    def comments(self) -> list[str]:
        """About the tenant itself."""
        if self.renaming:
            return [
                f"Its rename from {self.renaming} is unfinished. Finish it, and discover again: "
                "see docs/how-to/rename.md."
            ]
        marked = [find for find in self.finds if find.owner and find.owner.tenant]
        is_untied = all(find.section not in _IN_CLUSTER and find.home is None for find in marked)
        return [_UNTIED] if marked and is_untied and self.cluster is None else []


def left_out(find: Find, doubt: str) -> Find:
    return replace(find, options=None, doubts=(doubt,))


def comments_on(find: Find) -> list[str]:
    start = f"Left out: {find.title}." if find.options is None and not find.is_remark else f"{find.title}:"
    return [f"{start} {doubt}" for doubt in find.doubts]


class Roster:
    def __init__(self, site: Site, finds: Sequence[Find], namespaces: Collection[str] = ()) -> None:
        self._site, self._wanted = site, namespaces
        self._members: dict[str, Member] = {}
        self.comments: list[str] = []
        """About what belongs to no tenant."""
        self._foreign = {
            (find.namespace, find.owner.tenant): find.owner.installation
            for find in finds
            if find.owner and find.owner.tenant and find.owner.installation != site.installation
        }
        """The tenants of other installations."""
        self._unlisted: Counter[str] = Counter()
        """By namespace, the clusters that could not be made tenants."""
        self._by_kubeconfig: dict[tuple[str, str], Member] = {}
        self._add_berths(finds)
        self._add_clusters()
        self._by_namespace: dict[str, list[Member]] = defaultdict(list)
        for member in self._members.values():
            self._by_namespace[member.namespace].append(member)
        self._foreign_namespaces = {namespace for namespace, _ in self._foreign}
        self._note_other_installations()
        self.assign(finds)

    @property
    def members(self) -> list[Member]:
        """The tenants that are asked for, by name."""
        return [member for _, member in sorted(self._members.items()) if self._is_wanted(member.namespace)]

    def _is_wanted(self, namespace: str) -> bool:
        return not self._wanted or namespace in self._wanted

    def _comment(self, namespace: str, *lines: str) -> None:
        if self._is_wanted(namespace):
            self.comments += lines

    def _is_elsewhere(self, find: Find) -> bool:
        identity, home = self._site.identity, find.home
        return bool(identity and home and home.is_cluster and not identity.is_home(home))

    def _add_berths(self, finds: Iterable[Find]) -> None:
        renamed = {note.tenant: note for note in self._site.renamed}
        marked: dict[str, list[Find]] = {name: [] for name in (*self._site.protected, *renamed)}
        for find in finds:
            owner = find.owner
            if (
                owner
                and owner.tenant
                and owner.installation == self._site.installation
                and not self._is_elsewhere(find)
            ):
                marked.setdefault(owner.tenant, []).append(find)
        by_uid = {uid: name for name, uid in self._site.identity.uids.items()} if self._site.identity else {}
        for name, own in marked.items():
            homes = [by_uid[find.home.namespace] for find in own if find.home and find.home.namespace in by_uid]
            told = [renamed[name]] if name in renamed else [find for find in own if find.named_after]
            named_after, renaming = (told[0].named_after, told[0].renaming) if told else (None, None)
            stored = renamed[name].namespace if name in renamed else self._site.protected.get(name)
            namespace = stored or next(iter(homes), None) or _likeliest_namespace(named_after or name, own)
            if problem := _name_problem(name, namespace):
                self._comment(namespace, f"Left out: a tenant that Berth's marks name. {problem}")
                continue
            protected = name in self._site.protected or any(find.protected for find in own)
            self._members[name] = Member(name, namespace, True, protected, named_after, renaming)
            for find in own:
                if find.kubeconfig:
                    self._by_kubeconfig[find.kubeconfig] = self._members[name]

    def _add_clusters(self) -> None:
        by_place = {(each.namespace, each.stem): each for each in self._members.values()}
        by_place |= {(each.namespace, each.name): each for each in self._members.values()}
        by_name = defaultdict(list)
        for cluster in self._site.clusters:
            secret = cluster.kubeconfig_secret
            member = by_place.get((cluster.namespace, cluster.name))
            member = member or self._by_kubeconfig.get((secret["namespace"], secret["name"]))
            if member:
                member.cluster = cluster
            elif (cluster.namespace, cluster.name) not in self._foreign and self._is_wanted(cluster.namespace):
                by_name[cluster.name].append(cluster)
        for name, clusters in by_name.items():
            problem = self._name_taken(name, clusters) or _name_problem(name, clusters[0].namespace)
            if problem is None:
                self._members[name] = Member(name, clusters[0].namespace, cluster=clusters[0])
                continue
            for cluster in clusters:
                self._unlisted[cluster.namespace] += 1
                self._comment(cluster.namespace, f"Left out: {cluster}. {problem}")

    def _name_taken(self, name: str, clusters: Sequence[TenantCluster]) -> str | None:
        if name in self._members:
            return f"Berth has a tenant of this name in namespace {self._members[name].namespace}."
        if len(clusters) > 1:
            return f"{len(clusters)} clusters have this name. Discover each by itself, with discover_namespaces."
        return None

    def _note_other_installations(self) -> None:
        others = {installation for (namespace, _), installation in self._foreign.items() if self._is_wanted(namespace)}
        if others:
            listed = ", ".join(sorted(others))
            self.comments.append(f"Left out: other installations' tenants. BERTH_INSTALLATION selects one of {listed}.")

    def shares_namespace(self, member: Member) -> bool:
        namespace = member.namespace
        has_strangers = namespace in self._unlisted or namespace in self._foreign_namespaces
        return has_strangers or len(self._by_namespace[namespace]) > 1

    def assign(self, finds: Iterable[Find]) -> None:
        for find in finds:
            if find.owner and find.owner.tenant:
                self._assign_marked(find, find.owner.installation, find.owner.tenant)
            elif find.owner:
                self._assign_unmarked(left_out(find, _SERVED_OTHERWISE))
            elif find.tenant in self._members:
                self._members[find.tenant].finds.append(find)
            else:
                self._assign_unmarked(find)

    def _assign_marked(self, find: Find, installation: str, tenant: str) -> None:
        if installation != self._site.installation:
            return
        if find.home and self._is_elsewhere(find):
            doubt = f"It belongs to {tenant} in {find.home.describe()}, which this one was not shown to be."
            self._comment(find.namespace, *comments_on(left_out(find, doubt)))
        elif tenant in self._members:
            self._members[tenant].finds.append(find)

    def _assign_unmarked(self, find: Find) -> None:
        if member := self._member_at(find.namespace, find.cluster, find.name):
            member.finds.append(find)
        elif not find.namespace and find.options is None:
            self.comments += comments_on(find)
        elif find.options is not None or find.namespace in self._by_namespace:
            self._comment(find.namespace, *comments_on(find if find.options is None else self._unowned(find)))

    def _unowned(self, find: Find) -> Find:
        if not find.namespace:
            return left_out(find, "It lies in no namespace, so nothing says whose it is.")
        if find.namespace not in self._by_namespace:
            return left_out(find, f"It belongs to no tenant: namespace {find.namespace} has none.")
        if find.cluster:
            return left_out(find, f"It names the cluster {find.cluster}, which is no tenant here.")
        return left_out(find, "Its namespace is shared, and nothing says whose it is.")

    def _member_at(self, namespace: str, cluster: str | None, name: str = "") -> Member | None:
        """The tenant that an unmarked object names or is named after, or else its namespace's only one."""
        members = self._by_namespace.get(namespace, ())
        for member in members:
            if (cluster or name) in (member.stem, member.cluster and member.cluster.name):
                return member
        return members[0] if members and not self.shares_namespace(members[0]) else None

    def known(self) -> list[KnownTenant]:
        """The tenants as capabilities see them."""
        uses: dict[str, list[Use]] = defaultdict(list)
        for (namespace, cluster), found in self._site.uses.items():
            if found and (member := self._member_at(namespace, cluster)):
                uses[member.name] += found
        tenants = []
        for member in self.members:
            usual = {"namespace": member.namespace, "name": f"{member.stem}-kubeconfig", "key": "value"}
            secret = member.cluster.kubeconfig_secret if member.cluster else usual
            own = (*uses[member.name], *(use for find in member.finds for use in find.uses))
            tenants.append(KnownTenant(member.name, member.namespace, self.shares_namespace(member), secret, own))
        return tenants


def _likeliest_namespace(name: str, finds: Sequence[Find]) -> str:
    """Where most of a tenant's items are. Whichever it is, each item keeps its own."""
    for find in finds:
        if find.section == "outputs" and find.name == name:  # These cannot be given another namespace.
            return find.namespace
    counts = Counter(find.namespace for find in finds if find.namespace)
    return min(counts, key=lambda namespace: (-counts[namespace], namespace != name, namespace), default=name)


def _name_problem(name: str, namespace: str) -> str | None:
    if name in _ANSIBLES_OWN:
        return f"Ansible keeps the name {name} for itself, so list the tenant under another by hand."
    try:
        names.label_value(name, "A tenant's name")
        names.dns_label(namespace, "Its namespace")
    except InvalidInput as error:
        return error.msg
    return None
