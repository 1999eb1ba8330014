from string import ascii_lowercase


def code_for(address):
    number = sum(address.encode())
    return "".join(ascii_lowercase[number // 26**place % 26] for place in range(3))
