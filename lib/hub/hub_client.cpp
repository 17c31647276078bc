#include "hub/hub_client.hpp"

#include <thread>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"
#include "hub/http.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr int max_tries = 5;
constexpr int max_renames = 5;
constexpr std::size_t sha1_digits = 40;
constexpr std::size_t sha256_digits = 64;

template <typename Attempt>
auto with_retries(const HubSettings& hub, const std::string& url, const Attempt& attempt) {
  for (int tries = 1;; ++tries) {
    try {
      return attempt();
    } catch (const NetworkError& error) {
      if (tries == max_tries) {
        fail(
            "cannot download {}: {}. The same command resumes. For nodes without a network, run `mechgraph fetch` "
            "on one that has it",
            url, error.what());
      }
      warn(fmt::format("{}: {}; trying again", url, error.what()));
      std::this_thread::sleep_for(hub.retry_delay * (1 << (tries - 1)));
    }
  }
}

void require_success(long status, const std::string& url) {
  if (status < 400) return;
  if (status == 404) {
    throw HubNotFound(fmt::format("{} does not exist (HTTP 404). Check the name, the subfolder and the revision", url));
  }
  throw HubRefusal(fmt::format(
      "the download of {} was refused (HTTP {}). Check the name; a private or gated repository needs HF_TOKEN", url,
      status));
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string checksum_like(const std::string& etag, const Path& file) {
  if (etag.size() == sha256_digits) return sha256_of_file(file);
  const std::string git_header = fmt::format("blob {}{}", fs::file_size(file), '\0');
  return Hasher(Hasher::Algorithm::sha1).add(git_header).add_file(file).finish();
}

}  // namespace

HubSettings HubSettings::from_environment() {
  const Path user_cache = environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or(".") + "/.cache");
  const Path home = environment("HF_HOME").value_or(user_cache / "huggingface");
  const Path token_file = environment("HF_TOKEN_PATH").value_or(home / "token");
  const std::string offline = lower_case(environment("HF_HUB_OFFLINE").value_or(""));

  HubSettings hub{.endpoint = environment("HF_ENDPOINT").value_or("https://huggingface.co"),
                  .cache = environment("HF_HUB_CACHE").value_or(home / "hub"),
                  .token = environment("HF_TOKEN").value_or(""),
                  .offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on"};
  // A shared HF_HOME often holds someone else's unreadable token, which is no reason to stop.
  if (hub.token.empty()) std::ifstream(token_file) >> hub.token;
  while (hub.endpoint.ends_with('/')) hub.endpoint.pop_back();
  return hub;
}

RemoteFile look_up(const HubSettings& hub, const std::string& repository, const std::string& revision,
                   const std::string& file) {
  std::string url = fmt::format("{}/{}/resolve/{}", hub.endpoint, repository, url_escape(revision));
  for (const std::string_view segment : split(file, '/')) url += "/" + url_escape(std::string(segment));

  // A redirect within the hub is a renamed repository. One that names a commit, or leaves the hub, describes the file.
  HttpResponse response;
  for (int hops = 0; hops < max_renames; ++hops) {
    response = with_retries(hub, url, [&] { return http_head(url, hub.token); });
    if (response.headers.contains("x-linked-etag") || !response.redirect.starts_with(hub.endpoint + "/")) break;
    url = response.redirect;
  }
  require_success(response.status, url);

  const bool linked = response.headers.contains("x-linked-etag");
  const std::string etag = response.header(linked ? "x-linked-etag" : "etag");
  const RemoteFile remote{url, response.header("x-repo-commit"), replace_all(replace_all(etag, "W/", ""), "\"", ""),
                          parse_integer(response.header(linked ? "x-linked-size" : "content-length")).value_or(0)};
  // Both become file names, so nothing but hexadecimal digits is let through.
  if (!is_hex(remote.commit, sha1_digits) ||
      !(is_hex(remote.etag, sha1_digits) || is_hex(remote.etag, sha256_digits))) {
    fail("{} came without a commit and a checksum: is {} a Hugging Face hub?", url, hub.endpoint);
  }
  return remote;
}

void download(const HubSettings& hub, const RemoteFile& remote, const Path& target) {
  const Path partial = target.string() + ".incomplete";
  const auto present = [&] { return fs::exists(partial) ? static_cast<Index>(fs::file_size(partial)) : 0; };
  constexpr Index megabyte = 1'000'000;
  note(fmt::format("downloading {}", remote.url));
  Progress progress("download", "MB", remote.size / megabyte, present() / megabyte);

  with_retries(hub, remote.url, [&] {
    if (remote.size == 0 || present() < remote.size) {
      const long status =
          http_download(remote.url, hub.token, partial, [&](Index size) { progress.update(size / megabyte); });
      // 416: the file was already whole.
      if (status != 416) require_success(status, remote.url);
    }
    if (checksum_like(remote.etag, partial) != remote.etag) {
      fs::remove(partial);
      throw NetworkError("the checksum does not match");
    }
  });
  rename_durably(partial, target);
}

}  // namespace mechgraph
