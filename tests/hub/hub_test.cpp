#include <atomic>

#include "io/hash.hpp"
#include "io/safetensors.hpp"
#include "load/hub/repository.hpp"
#include "support/files.hpp"
#include "support/mock_server.hpp"

namespace mechgraph {
namespace {

/// A hub with one file, and the faults that a test asks for.
class Hub : public testing::Test {
 protected:
  std::string answer(const std::string& request) {
    ++requests;
    if (status != 200) return http_response(status, error_headers + "Content-Length: 0\r\n");
    if (busy_answers-- > 0) return http_response(busy_status, error_headers + "Content-Length: 0\r\n");
    if (request.starts_with("HEAD")) {
      return http_response(200, fmt::format("ETag: \"{}\"\r\nX-Repo-Commit: {}\r\nContent-Length: {}\r\n",
                                            sha256(content), commit, content.size()));
    }
    const std::size_t range = request.find("Range: bytes=");
    const std::size_t from = range == std::string::npos ? 0 : std::stoul(request.substr(range + 13));
    resumed_at = from;
    std::string body = content.substr(from);
    std::string headers = fmt::format("Content-Length: {}\r\n", body.size());
    if (from > 0) headers += fmt::format("Content-Range: bytes {}-{}/{}\r\n", from, content.size() - 1, content.size());
    if (cut_answers-- > 0) body.resize(std::min<std::size_t>(cut_after, body.size()));
    if (corrupt_answers-- > 0) body[0] = '!';
    return http_response(from > 0 ? 206 : 200, headers) + body;
  }

  HubSettings settings() {
    return {.endpoint = server.url(), .cache = cache.path(), .wait = [this](std::chrono::seconds time) {
              waits.push_back(time.count());
            }};
  }
  Path fetch() { return Repository("a/b", "", settings()).file("sub/w.bin"); }

  const std::string content = "0123456789";
  const std::string commit = std::string(40, 'c');
  std::atomic<int> status = 200, busy_answers = 0, cut_answers = 0, corrupt_answers = 0, requests = 0;
  std::atomic<int> busy_status = 503, cut_after = 4;
  std::atomic<std::size_t> resumed_at = 0;
  std::string error_headers;
  std::vector<Index> waits;
  Scratch cache;
  MockServer server{[this](const std::string& request) { return answer(request); }};
};

TEST_F(Hub, FillsTheStandardCacheAndThenNeedsNoNetwork) {
  EXPECT_EQ(fetch(), cache / ("models--a--b/snapshots/" + commit + "/sub/w.bin"));
  EXPECT_EQ(read_file(cache / ("models--a--b/blobs/" + sha256(content))), content);
  EXPECT_EQ(read_file(cache / "models--a--b/refs/main"), commit);
  requests = 0;
  EXPECT_EQ(read_file(fetch()), content);
  EXPECT_EQ(requests, 0);
}

TEST_F(Hub, RetriesAndResumes) {
  busy_answers = 2;
  cut_answers = 2;
  EXPECT_EQ(read_file(fetch()), content);
  EXPECT_EQ(resumed_at, 8U);
}

TEST_F(Hub, NeverKeepsAFileWithTheWrongChecksum) {
  corrupt_answers = 100;
  EXPECT_THAT([&] { fetch(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("checksum")));
  EXPECT_THAT(files_under(cache / "models--a--b"), IsEmpty());
  corrupt_answers = 1;
  EXPECT_EQ(read_file(fetch()), content);
}

TEST_F(Hub, SaysWhyAFileCannotBeHad) {
  status = 403;
  EXPECT_THAT(refusal([&] { fetch(); }), HasSubstr("refused (HTTP 403)"));
  status = 404;
  EXPECT_THAT(refusal([&] { fetch(); }), HasSubstr("does not exist"));
  HubSettings offline = settings();
  offline.offline = true;
  EXPECT_THAT(refusal([&] { Repository("a/b", "", offline).file("x"); }), HasSubstr("mechgraph fetch"));
  EXPECT_THAT(refusal([&] { Repository("./no/such/folder", "", offline); }),
              HasSubstr("neither a folder nor a hub id"));
}

TEST_F(Hub, WaitsAsLongAsItIsAskedTo) {
  busy_status = 429;
  for (const char* header : {"Retry-After: 30\r\n", "RateLimit: \"resolvers\";r=0;t=55\r\n"}) {
    error_headers = header;
    busy_answers = 1;
    std::filesystem::remove_all(cache / "models--a--b");
    EXPECT_EQ(read_file(fetch()), content);
  }
  EXPECT_THAT(waits, ElementsAre(30, 56));
}

TEST_F(Hub, NeverGivesUpWhileBytesArrive) {
  cut_after = 1;
  cut_answers = 100;
  EXPECT_EQ(read_file(fetch()), content);
  EXPECT_EQ(waits, std::vector<Index>(9, 1));
}

TEST_F(Hub, NamesEachCauseOfARefusal) {
  for (const auto& [code, header, cause] :
       {std::tuple{401, "X-Error-Message: Invalid credentials in Authorization header", "expired or invalid"},
        {401, "X-Error-Code: GatedRepo", "Accept its terms"},
        {403, "X-Error-Code: GatedRepo", "Accept its terms"},
        {401, "X-Error-Message: Invalid username or password.", "no such repository"},
        {404, "X-Error-Code: RepoNotFound", "no such repository"},
        {404, "X-Error-Code: RevisionNotFound", "no such branch"},
        {403, "X-Error-Message: Access is disabled.", "Access is disabled."}}) {
    status = code;
    error_headers = fmt::format("{}\r\n", header);
    EXPECT_THAT(refusal([&] { fetch(); }), HasSubstr(cause));
  }
}

TEST_F(Hub, MarksAsAbsentOnlyWhatTheHubSaysIsAndAsksAgainWhenRefreshed) {
  fetch();
  const auto look = [&](bool refresh) {
    HubSettings hub = settings();
    hub.refresh = refresh;
    return Repository("a/b", commit, hub).first_of({"x"});
  };
  const Path marks = cache / "models--a--b/.no_exist";
  status = 404;
  EXPECT_EQ(look(false), std::nullopt);
  error_headers = "X-Error-Code: RepoNotFound\r\n";
  EXPECT_THAT(refusal([&] { look(false); }), HasSubstr("no such repository"));
  EXPECT_FALSE(std::filesystem::exists(marks));

  error_headers = "X-Error-Code: EntryNotFound\r\n";
  // A file in the folder's place cannot be written to, even by root.
  cache.write("models--a--b/.no_exist", "");
  EXPECT_EQ(look(false), std::nullopt);
  std::filesystem::remove(marks);
  look(false);
  status = 200;
  EXPECT_EQ(look(false), std::nullopt);
  EXPECT_EQ(look(true), "x");
  EXPECT_THAT(files_under(marks), IsEmpty());
}

TEST_F(Hub, RemembersWhatIsAbsent) {
  fetch();
  status = 404;
  error_headers = "X-Error-Code: EntryNotFound\r\n";
  EXPECT_EQ(Repository("a/b", "", settings()).first_of({"x", "y"}), std::nullopt);
  requests = 0;
  EXPECT_EQ(Repository("a/b", "", settings()).first_of({"x", "y"}), std::nullopt);
  EXPECT_EQ(Repository("a/b", "", settings()).first_of({"z", "sub/w.bin"}), "sub/w.bin");
  EXPECT_EQ(requests, 0);
}

TEST_F(Hub, KeepsItsTokenFromTheHostThatItRedirectsTo) {
  std::atomic<int> with_token = 0;
  std::atomic<int> leaks = 0;
  const MockServer storage([&](const std::string& request) {
    leaks += static_cast<int>(request.find("hf_secret") != std::string::npos);
    return answer(request);
  });
  for (const bool describes_file : {true, false}) {
    const MockServer hub([&](const std::string& request) {
      with_token += static_cast<int>(request.find("Bearer hf_secret") != std::string::npos);
      const std::string about = fmt::format("X-Linked-ETag: {}\r\nX-Repo-Commit: {}\r\n", sha256(content), commit);
      return http_response(302, fmt::format("Location: {}/blob\r\n{}", storage.url(), describes_file ? about : ""));
    });
    Repository repository(describes_file ? "a/b" : "a/c", "",
                          {.endpoint = hub.url(), .cache = cache.path(), .token = "hf_secret"});
    if (describes_file) {
      EXPECT_EQ(read_file(repository.file("w")), content);
    } else {
      EXPECT_THAT([&] { repository.file("w"); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("a commit")));
    }
  }
  EXPECT_EQ(with_token, 3);
  EXPECT_EQ(requests, 1);
  EXPECT_EQ(leaks, 0);
}

TEST_F(Hub, NoNameLeavesTheCache) {
  for (const char* name : {"../x", "a/../../x", "/x", "a//x", ""}) {
    EXPECT_THAT(refusal([&] { Repository("a/b", "", settings()).file(name); }), HasSubstr("not a path inside"));
  }
  EXPECT_THAT(refusal([&] { Repository("a/b", "../x", settings()); }), HasSubstr("not the name of a branch"));
  EXPECT_EQ(requests, 0);
  for (const bool in_commit : {true, false}) {
    const std::string escape = "../../" + std::string(34, 'a');
    const MockServer hub([&](const std::string& /*request*/) {
      return http_response(200, fmt::format("ETag: {}\r\nX-Repo-Commit: {}\r\n", in_commit ? commit : escape,
                                            in_commit ? escape : commit));
    });
    EXPECT_THAT([&] { Repository("a/b", "", {.endpoint = hub.url(), .cache = cache / "hub"}).file("w"); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("without a commit and a checksum")));
  }
  EXPECT_THAT(files_under(cache.path()), IsEmpty());
}

TEST(Safetensors, ReadsBackAndRefusesEveryTruncation) {
  const Scratch folder;
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  write_safetensors(folder / "w", {{"a", {2, 3}, values}});
  const SafetensorsFile file(folder / "w");
  std::vector<float> found(6);
  file.read("a", std::as_writable_bytes(std::span(found)));
  EXPECT_EQ(found, values);
  EXPECT_THAT(refusal([&] { file.require_shape("a", {3, 2}); }), HasSubstr("[2, 3]"));

  const std::string whole = read_file(folder / "w");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(refusal([&] { SafetensorsFile(folder.write("cut", whole.substr(0, size))); }), HasSubstr("cut"));
  }
}

TEST(Safetensors, NamesTheLimitOfAHeader) {
  const Scratch folder;
  const Index bytes = 100'000'001;
  const Path file = folder.write("a", {reinterpret_cast<const char*>(&bytes), sizeof bytes});
  std::filesystem::resize_file(file, 2 * bytes);
  EXPECT_THAT(refusal([&] { SafetensorsFile{file}; }), HasSubstr("the limit for it is 100,000,000"));
}

TEST_F(Hub, AFileInTheSharedStoreHasTheHashOfItsFirstLink) {
  const Path blob = std::filesystem::canonical(fetch());
  // The content differs, so that reading it would show.
  const Path stored = cache.write("blobs/ab/" + std::string(64, 'a'), "other bytes");
  std::filesystem::remove(blob);
  std::filesystem::create_symlink(stored, blob);
  EXPECT_EQ(Repository("a/b", "", settings()).sha256("sub/w.bin"), sha256(content));
}

TEST(LocalFolder, IsHashedByTheFirstRankAlone) {
  const auto hash_on = [](int rank) {
    return Repository(fixture("tiny-gpt2"), "", HubSettings::for_rank(rank)).sha256("config.json");
  };
  EXPECT_EQ(hash_on(0), sha256_of_file(fixture("tiny-gpt2/config.json")));
  EXPECT_THAT(hash_on(1), IsEmpty());
}

}  // namespace
}  // namespace mechgraph
