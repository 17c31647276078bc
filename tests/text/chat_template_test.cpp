#include "load/text/chat_template.hpp"

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

std::string template_named(const std::string& name) {
  return read_file(fixture("chat-templates/" + name + ".jinja"));
}

ChatTemplate form_of(const std::string& jinja) {
  return {jinja, {{"bos_token", "<s>"}, {"eos_token", "</s>"}}, "its.jinja"};
}

ChatMessages messages_of(const Json& chat) {
  ChatMessages messages;
  for (const Json& message : chat) {
    messages.push_back({message["role"], message["content"]});
    for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
      if (message.contains(key)) messages.back().reasoning = message[key].get<std::string>();
    }
  }
  return messages;
}

TEST(ChatTemplate, WritesWhatTransformersWritesAndRefusesWhatItRefuses) {
  const Json cases = read_json(fixture("chats.json"));
  ASSERT_EQ(cases["rendered"].size(), 16U);
  for (const auto& texts : cases["rendered"].items()) {
    const ChatTemplate form = form_of(template_named(texts.key()));
    for (std::size_t i = 0; i < cases["chats"].size(); ++i) {
      const ChatMessages chat = messages_of(cases["chats"][i]);
      if (texts.value()[i].is_null()) {
        EXPECT_THAT(refusal([&] { form.render(chat, "a line"); }), HasSubstr("a line: this model's chat template"));
      } else {
        EXPECT_EQ(form.render(chat, "a line"), texts.value()[i].get<std::string>()) << texts.key();
      }
    }
  }
}

TEST(ChatTemplate, APromptOpensOrContinuesTheAssistantsTurn) {
  const Json cases = read_json(fixture("chats.json"));
  const ChatMessages chat = messages_of(cases["chats"][0]);
  ASSERT_EQ(cases["prompts"].size(), 16U);
  for (const auto& prompt : cases["prompts"].items()) {
    const ChatTemplate form = form_of(template_named(prompt.key())).for_prompts();
    EXPECT_EQ(form.render({chat[0]}, "a line"), prompt.value().get<std::string>());
    const std::string whole = cases["rendered"][prompt.key()][0];
    EXPECT_EQ(form.render(chat, "a line"), whole.substr(0, whole.find(chat[1].content) + chat[1].content.size()));
  }
}

TEST(ChatTemplate, AChatThatATemplateWouldGarbleIsRefused) {
  const auto problem = [](const std::string& name, const ChatMessages& chat) {
    return refusal([&] { form_of(template_named(name)).render(chat, "a line"); });
  };
  EXPECT_THAT(problem("gemma4", {{"assistant", "a"}, {"assistant", "b"}}), HasSubstr("between two answers"));
  EXPECT_THAT(problem("harmony", {{"assistant", "<|channel|>final<|message|>a"}}), HasSubstr("`thinking`"));
  for (const char* name : {"harmony", "qwen3.5"})
    EXPECT_THAT(problem(name, {{"user", "a"}, {"system", "b"}}), HasSubstr("to come first"));
}

TEST(TemplateOutline, HasOnlyWhatAChatOfPlainTextsReaches) {
  for (const auto& [jinja, code] : std::vector<std::pair<std::string, std::string>>{
           {"{{ 'a' }}{% if tools %}{{ x }}text{% endif %}{{ 'b' }}", "`ab`;"},
           {"{% if tools and x %}{{ a }}{% elif y %}{{ b }}{% else %}{{ c }}{% endif %}", "ify;b;else;c;endif;"},
           {"{% if x %}{{ a }}{% elif not (tools or m.role == 'tool') %}{{ b }}{% else %}{{ c }}{% endif %}",
            "ifx;a;else;b;endif;"},
           {"{% if tools or x %}{{ a }}{% endif %}", "iftoolsorx;a;endif;"},
           {"{% if tools is defined %}{{ a }}{% endif %}", "iftoolsisdefined;a;endif;"},
           {"{% for t in message['tool_calls'] %}{% if x %}{{ a }}{% endif %}{% else %}{{ b }}{% endfor %}", "b;"},
           {"{% set enable_thinking = true %}{% if enable_thinking %}{{ a }}{% endif %}",
            "setenable_thinking=true;ifenable_thinking;a;endif;"},
           {"{% macro f() %}{{ g() }}{% endmacro %}{% macro g() %}{{ a }}{% endmacro %}"
            "{% macro h() %}{{ b }}{% endmacro %}{% if tools %}{{ h() }}{% endif %}{{ f() }}",
            "f();macrof();g();endmacro;macrog();a;endmacro;"}}) {
    const TemplateOutline outline(jinja);
    EXPECT_EQ(outline.code, code) << jinja;
    EXPECT_EQ(outline.loose_text, "");
  }
}

TEST(ChatTemplate, ATemplateThatOnlyResemblesAFormIsRefusedWithTheWayRound) {
  const std::string chatml = template_named("chatml");
  for (const std::string& other :
       {std::string("{% for m in messages %}[INST] {{ m.content }} [/INST]{% endfor %}"), chatml + "{{ eos_token }}",
        chatml + "{{ 'Goodbye' }}", chatml + "Goodbye", "\n" + chatml + "{{ '' }}\n\n",
        replace_all(chatml, "message.content", "message.content | upper"),
        replace_all(chatml, "'<|im_end|>\\n' }}", "'<|im_end|>' }}"), std::string(100'000, '{'),
        std::string(60'000, '{'), "{{ " + std::string(60'000, 'a') + " }}", "{% if " + std::string(60'000, '(') + " %}",
        replace_all(template_named("gemma4"), " tools %}", " messages %}"),
        replace_all(template_named("phi3"), "{% endfor %}", "{{ 'Next!' }}{% endfor %}")}) {
    EXPECT_THAT(refusal([&] { form_of(other); }), AllOf(HasSubstr("its.jinja"), HasSubstr("apply_chat_template")));
  }
}

}  // namespace
}  // namespace mechgraph
