#include "load/hub/chat_client.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_chat_bytes = std::size_t{1} << 22;
constexpr std::chrono::seconds longest_asked_pause = 1h;
/// How long to wait for answers that are under way, and so paid for, when the work ends early.
constexpr std::chrono::seconds grace = 10s;
/// A server that has never answered is more likely misspelled than busy.
constexpr Index retries_before_contact = 2;

/// Null for a body that is no JSON.
Json parsed_or_null(std::string_view body) try { return parse_json(body, "the answer"); } catch (const InputError&) {
  return {};
}

/// Null if there is nothing at that place.
const Json& found_at(const Json& json, const char* pointer) {
  static const Json none;
  const Json::json_pointer place(pointer);
  return json.contains(place) ? json[place] : none;
}

std::string text_at(const Json& json, const char* pointer) {
  const Json& value = found_at(json, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

Index count_at(const Json& json, const char* pointer) {
  const Json& value = found_at(json, pointer);
  return value.is_number() ? static_cast<Index>(std::clamp(value.get<double>(), 0.0, 1e9)) : 0;
}

/// The error message in a response's body. Servers differ in where they put it.
std::string complaint_in(std::string_view body) {
  const Json json = parsed_or_null(body);
  for (const char* pointer : {"/error/message", "/0/error/message", "/message", "/error", "/detail"}) {
    if (std::string text = text_at(json, pointer); !text.empty()) return text;
  }
  return std::string(trim(body));
}

/// The text without the model's reasoning, which some servers leave in. The opening tag may have been part of the
/// prompt.
std::string without_reasoning(std::string_view text) {
  constexpr std::string_view end = "</think>";
  if (const std::size_t at = text.rfind(end); at != std::string_view::npos) text.remove_prefix(at + end.size());
  return std::string(trim(text.substr(0, text.find("<think>"))));
}

std::string completions_path(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with("/chat/completions")) return path;
  return (path.empty() ? "/v1" : path) + "/chat/completions";
}

/// Hands answers from the threads that send requests to the thread that called `ask`.
class Mailbox {
 public:
  using Letters = std::vector<std::pair<Index, ChatAnswer>>;

  explicit Mailbox(Index senders) : senders_(senders) {}

  void post(Index place, ChatAnswer answer) {
    const std::scoped_lock lock(mutex_);
    letters_.emplace_back(place, std::move(answer));
    changed_.notify_one();
  }

  void sign_off(const std::exception_ptr& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
    --senders_;
    changed_.notify_one();
  }

  /// Waits briefly. None once all is taken and all senders have signed off; then it throws the first of their errors.
  std::optional<Letters> take() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, 200ms, [&] { return !letters_.empty() || senders_ == 0; });
    if (!letters_.empty() || senders_ > 0) return std::exchange(letters_, {});
    if (error_) std::rethrow_exception(error_);
    return std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Letters letters_;
  Index senders_;
  std::exception_ptr error_;
};

}  // namespace

Options ChatSettings::options() {
  return {required(text_option("server", server,
                               "the address of an OpenAI-compatible server, such as http://localhost:8000/v1. It is "
                               "sent text of the corpus")),
          integer_option("llm.parallel", parallel, 1, 1024, "requests under way at a time"),
          integer_option("llm.retries", retries, 0, 1000, "further tries of a request that fails"),
          integer_option("llm.timeout", timeout_seconds, 1, 86'400, "seconds that one try may take"),
          integer_option("llm.max-tokens", max_tokens, 1, 1'000'000, "of an answer, with the model's reasoning")};
}

ChatAnswer ChatAnswer::parse(std::string_view body) {
  const Json json = parsed_or_null(body);
  ChatAnswer answer{.prompt_tokens = count_at(json, "/usage/prompt_tokens"),
                    .completion_tokens = count_at(json, "/usage/completion_tokens")};
  std::string content = text_at(json, "/choices/0/message/content");
  if (const Json& parts = found_at(json, "/choices/0/message/content"); parts.is_array()) {
    for (const Json& part : parts) content += text_at(part, "/text");
  }
  answer.text = without_reasoning(content);
  if (!answer.text.empty()) return answer;
  const std::string ending = text_at(json, "/choices/0/finish_reason");
  const std::string refused = text_at(json, "/choices/0/message/refusal");
  if (body.size() >= max_chat_bytes) {
    answer.fault = "the answer is too large";
  } else if (!found_at(json, "/choices/0/message").is_object()) {
    answer.fault = "the answer is no chat completion: " + complaint_in(body);
  } else if (ending == "length") {
    answer.fault = "the model ran out of tokens before it answered. Raise --llm.max-tokens";
  } else if (ending == "content_filter" || !refused.empty()) {
    answer.fault = "the model declined to answer. " + refused;
  } else {
    answer.fault = "the answer is empty";
  }
  return answer;
}

ChatClient::ChatClient(ChatSettings settings)
    : settings_(std::move(settings)), key_(trim(environment(chat_key_variable).value_or(""))) {
  // No message repeats the address as it was given, since it may hold a secret.
  const std::optional<Url> url = Url::parse(std::string(trim(settings_.server)));
  if (!url) bad_input("--server must be an address that starts with http:// or https://");
  if (url->has_credentials)
    bad_input("--server must not hold a name or a password. Put the key in {}", chat_key_variable);
  if (std::ranges::any_of(key_, [](char c) { return c <= ' ' || c > '~'; }))
    bad_input("{} must hold only the key, without spaces or line ends", chat_key_variable);
  address_ = url->origin + completions_path(url->path);
  query_ = url->query;
  if (!url->is_loopback && !url->origin.starts_with("https:"))
    warn(fmt::format("the corpus's text{} will go to {} unencrypted", key_.empty() ? "" : " and the key", url->origin));
}

std::string ChatClient::without_key(std::string_view text) const {
  // A key of under 8 characters is a stand-in such as "none", which is also a word.
  return key_.size() < 8 ? std::string(text) : replace_all(text, key_, "[key]");
}

std::string ChatClient::quoted(std::string_view text) const {
  return shortened(printable(trim(without_key(text)).substr(0, 2000)), 300);
}

bool ChatClient::must_end() const {
  return is_ending_ || stop_requested();
}

bool ChatClient::wait_until(Clock::time_point time) const {
  while (!must_end() && Clock::now() < std::max(time, held_until_.load())) std::this_thread::sleep_for(20ms);
  return !must_end();
}

bool ChatClient::adapt(const Json& request, const std::string& complaint) {
  const auto names = [&](const char* word) { return complaint.find(word) != std::string::npos; };
  // A complaint about the length of the context may name both.
  if (request.contains("max_tokens") && names("max_completion_tokens") && names("support")) {
    takes_max_tokens_ = false;
  } else if (request.contains("temperature") && names("temperature") && names("support")) {
    takes_temperature_ = false;
  } else {
    return false;
  }
  return true;
}

ChatAnswer ChatClient::refusal(const HttpResponse& response) const {
  const std::string complaint = quoted(complaint_in(response.body));
  const std::string said = fmt::format("HTTP {}{}{}", response.status, complaint.empty() ? "" : ": ", complaint);
  if (text_at(parsed_or_null(response.body), "/error/code") == "insufficient_quota" || response.status == 402)
    fail("{} has no credit left for this key ({}). The same command resumes", address_, said);
  if (response.is_busy()) throw NetworkError(said, response.asked_wait);
  if (response.status < 400) {
    bad_input(
        "{} redirects to {}. Neither the text nor the key follows a redirect. If you trust that address, give it "
        "as --server",
        address_, quoted(response.redirect));
  }
  if (response.status == 401 || response.status == 403) {
    bad_input("{} refuses {} ({}). Put a key for it in {}", address_,
              key_.empty() ? "to answer without a key" : "the key", said, chat_key_variable);
  }
  if (response.status == 404 || response.status == 405)
    bad_input("{} is not there, or has no such model ({}). Check --server and --llm", address_, said);
  return {.fault = said};
}

ChatAnswer ChatClient::send(const std::string& model, const std::string& prompt) {
  std::optional<Clock::time_point> deadline;
  const auto gives_up = [&] {
    if (!deadline && must_end()) deadline = Clock::now() + grace;
    return deadline && Clock::now() > *deadline;
  };
  for (;;) {
    // There is no system message, since some models' templates have no place for one.
    Json request{{"model", model}, {"messages", Json::array({{{"role", "user"}, {"content", prompt}}})}};
    request[takes_max_tokens_ ? "max_tokens" : "max_completion_tokens"] = settings_.max_tokens;
    if (takes_temperature_) request["temperature"] = 0;
    const HttpResponse response =
        http_post(address_ + query_, key_, format_json_line(request),
                  {std::chrono::seconds(settings_.timeout_seconds), max_chat_bytes, gives_up});
    has_reached_server_ = true;
    if (response.status == 400 && adapt(request, complaint_in(response.body))) continue;
    if (response.status >= 300) return refusal(response);
    ChatAnswer answer = ChatAnswer::parse(response.body);
    answer.text = without_key(answer.text);
    answer.fault = quoted(answer.fault);
    return answer;
  }
}

void ChatClient::pause_after(const NetworkError& error, Index tries, Index place) {
  const std::string cause = quoted(error.what());
  if (error.asked_wait > longest_asked_pause) {
    fail("{} asks to wait {} s ({}). The same command resumes", address_, error.asked_wait.value().count(), cause);
  }
  if (tries > (has_reached_server_ ? settings_.retries : std::min(settings_.retries, retries_before_contact)))
    fail("{} gave no answer in {} {} ({}). The same command resumes", address_, tries, tries == 1 ? "try" : "tries",
         cause);
  // Requests that failed together must not come back together.
  const double share = 0.25 + 0.25 * Random(place, "pause", tries).uniform();
  const auto backoff = std::chrono::milliseconds(static_cast<Index>(share * (1000 << std::min<Index>(tries, 7))));
  const Clock::time_point now = Clock::now();
  if (error.asked_wait) held_until_ = std::max(held_until_.load(), now + *error.asked_wait);
  const Clock::time_point end = std::max(now + backoff, held_until_.load());
  if (Clock::time_point quiet = quiet_until_; now >= quiet && quiet_until_.compare_exchange_strong(quiet, now + 10s))
    warn(fmt::format("{}: {}; trying again in {:.0f} s", address_, cause, std::ceil((end - now) / 1.0s)));
  wait_until(end);
}

std::optional<ChatAnswer> ChatClient::ask_one(const std::string& model, const std::string& prompt, Index place) {
  for (Index tries = 1; wait_until({}); ++tries) {
    try {
      return send(model, prompt);
    } catch (const NetworkError& error) {
      if (!must_end()) pause_after(error, tries, place);
    }
  }
  return std::nullopt;
}

void ChatClient::ask(const std::string& model, const std::vector<std::string>& prompts,
                     const std::function<void(Index, const ChatAnswer&)>& take, const std::function<void()>& idle) {
  const Index senders = std::min(settings_.parallel, std::ssize(prompts));
  Mailbox mailbox(senders);
  std::atomic<Index> next = 0;
  const auto work = [&] {
    try {
      for (Index place = next++; place < std::ssize(prompts) && !must_end(); place = next++) {
        if (std::optional<ChatAnswer> answer = ask_one(model, prompts[place], place))
          mailbox.post(place, std::move(*answer));
      }
      mailbox.sign_off({});
    } catch (const std::exception&) {
      is_ending_ = true;
      mailbox.sign_off(std::current_exception());
    }
  };
  is_ending_ = false;
  std::vector<std::jthread> threads;
  try {
    while (std::ssize(threads) < senders) threads.emplace_back(work);
    while (const std::optional<Mailbox::Letters> letters = mailbox.take()) {
      for (const auto& [place, answer] : *letters) {
        ++usage_.requests;
        usage_.prompt_tokens += answer.prompt_tokens;
        usage_.completion_tokens += answer.completion_tokens;
        take(place, answer);
      }
      idle();
    }
  } catch (const std::exception&) {
    is_ending_ = true;
    throw;
  }
  if (stop_requested()) throw Stopped();
}

}  // namespace mechgraph
