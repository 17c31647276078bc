#include "load/text/chat_template.hpp"

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

std::string template_named(const std::string& name) {
  return read_file(fixture("chat-templates/" + name + ".jinja"));
}

TEST(ChatTemplate, WritesWhatTransformersWritesAndRefusesWhatItRefuses) {
  const Json cases = read_json(fixture("chats.json"));
  ASSERT_EQ(cases["rendered"].size(), 7U);
  for (const auto& texts : cases["rendered"].items()) {
    const ChatTemplate form(template_named(texts.key()), "<s>", texts.key());
    for (std::size_t i = 0; i < cases["chats"].size(); ++i) {
      std::vector<ChatMessage> chat;
      for (const Json& message : cases["chats"][i]) chat.push_back({message["role"], message["content"]});
      if (texts.value()[i].is_null()) {
        EXPECT_THAT(refusal([&] { form.render(chat, "a line"); }), HasSubstr("a line: this model's chat template"));
      } else {
        EXPECT_EQ(form.render(chat, "a line"), texts.value()[i].get<std::string>()) << texts.key();
      }
    }
  }
}

TEST(ChatTemplate, APromptOpensOrContinuesTheAssistantsTurn) {
  const ChatMessage question{"user", "Hi"};
  for (const auto& [name, header, thought] :
       {std::tuple{"gemma", "Hi<end_of_turn>\n<start_of_turn>model\n", ""},
        {"llama3", "Hi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n", ""},
        {"chatml", "Hi<|im_end|>\n<|im_start|>assistant\n", ""},
        {"chatml-with-reasoning", "Hi<|im_end|>\n<|im_start|>assistant\n", "<think>\n\n</think>\n\n"}}) {
    const ChatTemplate form = ChatTemplate(template_named(name), "<s>", name).for_prompts();
    const std::string opened = form.render({question}, "a line");
    EXPECT_THAT(opened, testing::EndsWith(header));
    EXPECT_EQ(form.render({question, {"assistant", "It is"}}, "a line"), opened + thought + "It is");
  }
}

TEST(ChatTemplate, ATemplateThatOnlyResemblesAFormIsRefusedWithTheWayRound) {
  const std::string chatml = template_named("chatml");
  for (const std::string& other :
       {std::string("{% for m in messages %}[INST] {{ m.content }} [/INST]{% endfor %}"), chatml + "{{ eos_token }}",
        chatml + "{{ 'Goodbye' }}", chatml + "Goodbye", "\n" + chatml + "{{ '' }}\n\n",
        replace_all(chatml, "message.content", "message.content | upper"),
        replace_all(chatml, "'<|im_end|>\\n' }}", "'<|im_end|>' }}"), std::string(100'000, '{'),
        std::string(60'000, '{')}) {
    EXPECT_THAT(refusal([&] { ChatTemplate(other, "", "its.jinja"); }),
                AllOf(HasSubstr("its.jinja"), HasSubstr("apply_chat_template")));
  }
}

}  // namespace
}  // namespace mechgraph
