#!/usr/bin/env bash
# Signs you in for `rehearse ... --cloud`, and proves that you can act as a service account.
# gcloud runs in a scratch folder, so your own default credentials stay as they are.
set -euo pipefail

fail() {
  local code=$1
  shift
  printf '%s\n' "$@" >&2
  exit "$code"
}

[ $# -eq 1 ] || fail 2 "Usage: $0 NAME@PROJECT.iam.gserviceaccount.com"
account=$1
if [ -f "$account" ] || [[ $account == *.json || $account == *.p12 ]]; then
  fail 2 "Rehearse never uses key files." "Give the service account's address instead."
fi
address='^[A-Za-z0-9._-]+@[A-Za-z0-9._-]+\.gserviceaccount\.com$'
[[ $account =~ $address ]] ||
  fail 2 "That is not a service account's address." "Write it as NAME@PROJECT.iam.gserviceaccount.com"
command -v gcloud >/dev/null ||
  fail 2 "gcloud is not on your PATH." "Install the Google Cloud CLI, then run this again."

root=$(cd "$(dirname "$0")/.." && pwd)
kept=${XDG_CONFIG_HOME:-$HOME/.config}/rehearse/sign-in/$account
file=application_default_credentials.json

umask 077
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CLOUDSDK_CONFIG=$scratch CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true
unset GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CORE_ACCOUNT CLOUDSDK_ACTIVE_CONFIG_NAME "${!CLOUDSDK_AUTH_@}"

gcloud auth login --update-adc --brief || fail 1 "The sign-in did not finish." "Run this again."
you=$(gcloud config get-value account 2>/dev/null)

if ! refusal=$(gcloud auth print-access-token --impersonate-service-account="$account" 2>&1 >/dev/null); then
  [[ $refusal == *getAccessToken* ]] || fail 1 "Google gave no token for $account:" "$refusal"
  fail 1 "$you may not act as $account, or that account does not exist." \
    "An administrator of its project can grant Service Account Token Creator with:" "" \
    "  gcloud iam service-accounts add-iam-policy-binding $account \\" \
    "    --member=user:$(printf %q "$you") --role=roles/iam.serviceAccountTokenCreator" "" \
    "A grant can take a few minutes to apply. Then run this again."
fi

mkdir -p "$kept" "$root/.rehearse"
cp "$scratch/$file" "$kept/draft"
mv "$kept/draft" "$kept/$file"
echo "$account" >"$root/.rehearse/service-account"
echo "$you can act as $account. The sign-in is in $kept"
echo "Next: rehearse run DAG --cloud, or rehearse up --cloud"
