#!/usr/bin/env bash
# One job across two hosts, which are network namespaces joined by a virtual cable, over TCP.

mkdir -p /run/netns
mount -t tmpfs none /run/netns
hostname first
printf '%s\n' '127.0.0.1 localhost' '10.7.0.1 first' '10.7.0.2 second' >hosts
mount --bind hosts /etc/hosts
ip netns add second
ip link add near type veth peer name far netns second
ip addr add 10.7.0.1/24 dev near
ip -n second addr add 10.7.0.2/24 dev far
for device in lo near; do ip link set "$device" up; done
for device in lo far; do ip -n second link set "$device" up; done

# In place of ssh.
cat >bin/enter <<'TEXT'
#!/bin/sh
shift
exec ip netns exec second unshare --uts sh -c "hostname second; cd '$FOLDER'; $*"
TEXT
chmod +x bin/enter

mechgraph run --config tiny.ini --out alone
FOLDER=$PWD mpirun --host first:1,second:2 --prtemca plm_ssh_agent "$PWD/bin/enter" --bind-to none \
  --mca pml ob1 --mca btl self,tcp "$PWD/bin/mechgraph" run --config tiny.ini --out both
cmp alone/maps/role.h5 both/maps/role.h5
cmp alone/features.csv both/features.csv
sent=$(awk '$1 == "near:" { print $10 }' /proc/net/dev)
((sent > 1000000))
