import httpx2

from harness import Provider, Question, Reply, Usage

STATUSES = {"stop": "ok", "length": "cut_off", "content_filter": "blocked"}


class MyProvider(Provider):
    key_variable = "MY_API_KEY"

    def ask(self, question: Question) -> Reply:
        response = httpx2.post(
            f"{self.base_url or 'http://localhost:8000/v1'}/chat/completions",
            headers={"Authorization": f"Bearer {self.key}"},
            json={"model": self.model, "messages": [{"role": "user", "content": question.prompt}]},
            timeout=self.options.timeout,
        )
        body = response.raise_for_status().json()
        choice, usage = body["choices"][0], body["usage"]
        return Reply(
            text=choice["message"]["content"] or "",
            status=STATUSES.get(choice["finish_reason"], "fault"),
            usage=Usage(input=usage["prompt_tokens"], output=usage["total_tokens"] - usage["prompt_tokens"]),
        )
