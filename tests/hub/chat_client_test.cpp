#include "load/hub/chat_client.hpp"

#include "support/files.hpp"
#include "support/mock_server.hpp"

namespace mechgraph {
namespace {

/// The message with which asking ends, if the server always answers so.
std::string ending_after(int status, const std::string& body, const std::string& headers = "") {
  const MockServer server([&](const std::string& /*head*/) {
    return http_response(status, fmt::format("{}Content-Length: {}\r\n", headers, body.size())) + body;
  });
  try {
    ChatClient({.server = server.url(), .retries = 1}).ask("m", {"a"}, [](Index, const ChatAnswer&) {}, [] {});
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

TEST(ChatClient, TakesTheAddressInEachUsualForm) {
  for (const std::string path : {"", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1?secret=1"})
    EXPECT_EQ(ChatClient({"http://localhost:8000" + path}).address(), "http://localhost:8000/v1/chat/completions");
  for (const char* address : {"localhost:8000", "file:///tmp/a", ""})
    EXPECT_THAT(refusal([&] { const ChatClient client({address}); }), HasSubstr("http://"));
  EXPECT_THAT(refusal([] { const ChatClient client({"http://me:secret@localhost"}); }), Not(HasSubstr("secret")));
}

TEST(ChatClient, AServerThatCannotBeUsedEndsItWithTheCause) {
  EXPECT_THAT(ending_after(404, R"({"error": {"message": "No such model"}})"),
              AllOf(HasSubstr("No such model"), HasSubstr("--llm")));
  EXPECT_THAT(ending_after(429, R"({"error": {"code": "insufficient_quota"}})"), HasSubstr("no credit"));
  EXPECT_THAT(ending_after(429, "", "Retry-After: 9000\r\n"), HasSubstr("asks to wait 9000 s"));
  EXPECT_THAT(ending_after(500, "Out of memory"), HasSubstr("2 tries (HTTP 500: Out of memory)"));
  EXPECT_EQ(ending_after(400, "Too long a context"), "");
}

}  // namespace
}  // namespace mechgraph
