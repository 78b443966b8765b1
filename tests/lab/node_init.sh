# Process 1 of the node's namespaces. Every mount and interface made here vanishes with it.
set -eu

mount -n --make-rshared /
for folder in /run /var/log /var/lib; do
    mount -n -t tmpfs tmpfs "$folder"
done

# The kubelet writes these, and they belong to the whole machine. Give it plain copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    if [ -e "/proc/sys/$setting" ]; then
        copy=$(mktemp -p /run)
        cat "/proc/sys/$setting" >"$copy"
        mount --bind "$copy" "/proc/sys/$setting"
    fi
done

# Control groups are shared with the machine too. In rootless mode runc does without those it cannot make.
busybox awk '$3 ~ /^cgroup2?$/ { print $2 }' /proc/mounts | while read -r folder; do
    mount -o remount,bind,ro "$folder"
done
mkdir /run/lab
printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >/run/lab/runc
chmod +x /run/lab/runc

busybox hostname node
busybox ip link set lo up
busybox ip link add pods type bridge
busybox ip link set pods address 02:00:00:00:00:01
busybox ip address add "$NODE_ADDRESS/24" dev pods
busybox ip link set pods up

touch ready
while :; do sleep 3600; done
