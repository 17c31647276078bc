#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "base/options.hpp"
#include "base/typed_json.hpp"
#include "load/hub/http.hpp"

// A server's address is a host, the same with a path such as /v1, or the whole address of /chat/completions. A lost
// connection, a timeout and the statuses 408, 429 and 5xx are tried again, after a pause that doubles from a second to
// a minute. Retry-After holds back all requests, for up to an hour. A proxy from the environment is used, except for
// this machine.

namespace mechgraph {

/// The variable with the server's key. It is not a provider's own, whose key would then go to any server that is named.
inline constexpr const char* chat_key_variable = "MECHGRAPH_LLM_KEY";

struct ChatSettings {
  std::string server;
  Index parallel = 8;
  Index retries = 8;
  Index timeout_seconds = 600;
  Index max_tokens = 300;

  Options options();
};

struct ChatUsage {
  /// The requests that were answered, and their tokens as the server counts them.
  Index requests = 0, prompt_tokens = 0, completion_tokens = 0;
};
MECHGRAPH_JSON(ChatUsage, requests, prompt_tokens, completion_tokens)

struct ChatAnswer {
  /// The answer without the model's reasoning. It is untrusted.
  std::string text;
  /// Why there is no text, for people.
  std::string fault;
  Index prompt_tokens = 0, completion_tokens = 0;

  /// Reads the body of a response with the status 200, however malformed.
  static ChatAnswer parse(std::string_view body);
};

/// Asks a server that has OpenAI's chat completions.
class ChatClient {
 public:
  /// Refuses an address or a key that cannot be used. Sends nothing yet.
  explicit ChatClient(ChatSettings settings);

  /// The server's address, in a form that is safe to print.
  const std::string& address() const { return address_; }
  const ChatUsage& usage() const { return usage_; }

  /// Sends the prompts in order, several at a time. On the calling thread, `take` gets each answer with its prompt's
  /// place, and `idle` is called several times a second. A prompt that the server refuses has an answer with a fault.
  /// Throws if the server cannot be used, and Stopped if a signal asks for that, after the answers that were under way.
  void ask(const std::string& model, const std::vector<std::string>& prompts,
           const std::function<void(Index, const ChatAnswer&)>& take, const std::function<void()>& idle);

 private:
  using Clock = std::chrono::steady_clock;

  /// None if `must_end` came true before there was an answer.
  std::optional<ChatAnswer> ask_one(const std::string& model, const std::string& prompt, Index place);
  /// One try. Throws a NetworkError for what is worth another.
  ChatAnswer send(const std::string& model, const std::string& prompt);
  /// Whether the server has named a parameter that the next request can do without.
  bool adapt(const Json& request, const std::string& complaint);
  ChatAnswer refusal(const HttpResponse& response) const;
  void pause_after(const NetworkError& error, Index tries, Index place);
  /// Returns false if `must_end` cut the wait short.
  bool wait_until(Clock::time_point time) const;
  bool must_end() const;
  std::string without_key(std::string_view text) const;
  /// A server's own words, bounded and printable.
  std::string quoted(std::string_view text) const;

  ChatSettings settings_;
  std::string key_, address_, query_;
  ChatUsage usage_;
  std::atomic<bool> is_ending_ = false, has_reached_server_ = false;
  /// OpenAI's reasoning models refuse `max_tokens` and `temperature`, and older servers ignore the former's successor.
  std::atomic<bool> takes_max_tokens_ = true, takes_temperature_ = true;
  /// When a server asks one request to wait, all requests wait.
  std::atomic<Clock::time_point> held_until_, quiet_until_;
};

}  // namespace mechgraph
