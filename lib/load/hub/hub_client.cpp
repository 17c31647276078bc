#include "load/hub/hub_client.hpp"

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"
#include "load/hub/http.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr int max_tries = 5;
constexpr int max_renames = 5;
constexpr std::size_t sha1_digits = 40;
constexpr std::size_t sha256_digits = 64;

constexpr std::chrono::seconds longest_wait{3600};
constexpr int max_pages = 10'000;

/// `progress` measures what the attempts have gained. The count of tries starts again whenever it passes its best.
template <typename Attempt>
auto with_retries(
    const HubSettings& hub, const std::string& url, const Attempt& attempt,
    const std::function<Index()>& progress = [] { return 0; }) {
  Index best = progress();
  for (int tries = 1;; ++tries) {
    try {
      return attempt();
    } catch (const NetworkError& error) {
      if (progress() > best) tries = 1;
      best = std::max(best, progress());
      const std::chrono::seconds pause = error.asked_wait.value_or(std::chrono::seconds(1 << (tries - 1)));
      if (pause > longest_wait)
        fail("cannot download {}: the hub asks to wait {} s. Try again then, or set HF_TOKEN for a higher limit", url,
             pause.count());
      if (tries == max_tries) {
        fail(
            "cannot download {}: {}. The same command resumes. For nodes without a network, run `mechgraph fetch` on "
            "one that has it",
            url, error.what());
      }
      warn(fmt::format("{}: {}; trying again in {} s", url, error.what(), pause.count()));
      hub.wait(pause);
    }
  }
}

/// The hub names the cause in a header.
void require_success(const HttpResponse& response, const std::string& url, const HubSettings& hub) {
  if (response.status < 400) return;
  const std::string code = response.header("x-error-code");
  const std::string message = response.header("x-error-message");
  if (code == "EntryNotFound" || (code.empty() && response.status == 404)) {
    throw HubNotFound(fmt::format("{} does not exist (HTTP 404). Check the name, the subfolder and the revision", url),
                      !code.empty());
  }
  std::string cause = "Check the name; a private or gated repository needs HF_TOKEN";
  if (code == "RevisionNotFound") {
    cause = "The repository has no such branch, tag or commit. Check the revision";
  } else if (code == "GatedRepo") {
    cause = fmt::format("The repository is gated. Accept its terms on its page, {}",
                        hub.token.empty() ? "and set HF_TOKEN" : "with the account of your token");
  } else if (message.starts_with("Invalid credentials") || message.find("expired") != std::string::npos) {
    cause = "Your token is expired or invalid. Make a new one, and put it in HF_TOKEN";
  } else if (code == "RepoNotFound" || response.status == 401) {
    cause = fmt::format("There is no such repository, or it is private. Check its name{}",
                        hub.token.empty() ? ", or set HF_TOKEN" : ", and what your token may read");
  } else if (!message.empty()) {
    cause = "The hub says: " + printable(shortened(message, 300));
  }
  throw HubRefusal(fmt::format("the download of {} was refused (HTTP {}). {}", url, response.status, cause));
}

/// A redirect within the hub is a renamed repository, and changes `url`. One that has a checksum, or leaves the hub,
/// describes a file.
HttpResponse ask(const HubSettings& hub, std::string& url,
                 HttpResponse (*request)(const std::string&, const std::string&)) {
  HttpResponse response;
  for (int hops = 0; hops < max_renames; ++hops) {
    response = with_retries(hub, url, [&] { return request(url, hub.token); });
    if (response.headers.contains("x-linked-etag") || !response.redirect.starts_with(hub.endpoint + "/")) break;
    url = response.redirect;
  }
  require_success(response, url, hub);
  return response;
}

/// The query of the next page, from a Link header. Only the query is taken, so that the token goes to no other host.
std::string next_query(const HttpResponse& response) {
  const std::string links = response.header("link");
  for (const std::string_view link : split(links, '<')) {
    const std::string_view url = link.substr(0, link.find('>'));
    if (link.find("rel=\"next\"") != std::string_view::npos && url.find('?') != std::string_view::npos)
      return std::string(url.substr(url.find('?')));
  }
  return "";
}

Json cached_form(const JsonFields& entry) {
  Json file{{"size", entry.get<Index>("size")}, {"blob_id", entry.get<std::string>("oid")}};
  if (entry.has("lfs"))
    file.update({{"lfs_sha256", entry.object("lfs").at("oid")}, {"lfs_size", entry.object("lfs").at("size")}});
  if (entry.has("xetHash")) file["xet_hash"] = entry.at("xetHash");
  return file;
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

RemoteFile look_up(const HubSettings& hub, const std::string& repository, const std::string& revision,
                   const std::string& file) {
  std::string url = fmt::format("{}/{}/resolve/{}", hub.endpoint, repository, url_escape(revision));
  for (const std::string_view segment : split(file, '/')) url += "/" + url_escape(std::string(segment));

  const HttpResponse response = ask(hub, url, http_head);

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

  with_retries(
      hub, remote.url,
      [&] {
        if (remote.size == 0 || present() < remote.size) {
          const HttpResponse response =
              http_download(remote.url, hub.token, partial, [&](Index size) { progress.update(size / megabyte); });
          // 416: the file was already whole.
          if (response.status != 416) require_success(response, remote.url, hub);
        }
        if (checksum_like(remote.etag, partial) != remote.etag) {
          fs::remove(partial);
          throw NetworkError("the checksum does not match");
        }
      },
      present);
  rename_durably(partial, target);
}

std::string look_up_commit(const HubSettings& hub, const std::string& repository, const std::string& revision) {
  std::string url = fmt::format("{}/api/{}/revision/{}?expand=sha", hub.endpoint, repository, url_escape(revision));
  const Json answer = parse_json(ask(hub, url, http_get).body, url);
  auto commit = JsonFields(answer, url).get<std::string>("sha", "");
  if (!is_hex(commit, sha1_digits)) fail("{} came without a commit: is {} a Hugging Face hub?", url, hub.endpoint);
  return commit;
}

Json look_up_files(const HubSettings& hub, const std::string& repository, const std::string& commit) {
  Json files = Json::object();
  std::string query = "?recursive=true&expand=false";
  for (int page = 0; !query.empty(); ++page) {
    if (page == max_pages)
      bad_input("the list of the files of {} has over {} pages", repository, with_commas(max_pages));
    std::string url = fmt::format("{}/api/{}/tree/{}{}", hub.endpoint, repository, commit, query);
    const HttpResponse response = ask(hub, url, http_get);
    for (const Json& item : parse_json(response.body, url)) {
      const JsonFields entry(item, url);
      if (entry.at("type") == "file") files[entry.get<std::string>("path")] = cached_form(entry);
    }
    query = next_query(response);
  }
  return files;
}

}  // namespace mechgraph
