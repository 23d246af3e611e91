# $0 is the group's folder, and $1 is its mark.
trap '' TERM INT HUP
read -r _
# A process may start another while it is being found.
for _ in 1 2 3; do
  for limits in $(grep -lF -e "$1" /proc/[0-9]*/limits); do
    id=${limits#/proc/}
    kill -s KILL "${id%/limits}"
  done
done
for note in "$0"/leftovers/*.path; do
  rm -rf -- "$(cat "$note")"
done
rm -rf -- "$0"
kill -s KILL 0
